# The mirrors in one depth image, with that image's stamp and frame; or every surface of the map.
std_msgs/Header header
Mirror[] mirrors
