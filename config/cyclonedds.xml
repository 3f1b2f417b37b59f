<?xml version="1.0" encoding="UTF-8"?>
<!--
  Cyclone DDS for large images: export CYCLONEDDS_URI=file:///path/to/this/file
  Let the kernel grant the buffer first: sudo sysctl -w net.core.rmem_max=67108864
-->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <General>
      <MaxMessageSize>65500B</MaxMessageSize>
    </General>
    <Internal>
      <SocketReceiveBufferSize min="10MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
