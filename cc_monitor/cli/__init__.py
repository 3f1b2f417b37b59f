"""The `cc-monitor` command, a file for each verb."""
