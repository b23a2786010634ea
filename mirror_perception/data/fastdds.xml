<?xml version="1.0" encoding="UTF-8"?>
<!--
Fast DDS's default shared-memory segment, 512 kB, is smaller than one image. What overflows is lost
to best-effort subscribers, and reaches reliable ones up to seconds late.
The largest pairs that drivers send by default have 18 MB.
This adds no UDP transport, which could undo localhost-only discovery.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>images</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="mirror_perception" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>images</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
