"""From camera messages, bags, videos and folders to RGB frames."""
