# The mirrors in one depth image, with that image's stamp and frame.
std_msgs/Header header
Mirror[] mirrors
