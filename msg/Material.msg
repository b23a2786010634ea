# The value of this material in the materials image: its DMS-46 output index.
uint8 index
string name
std_msgs/ColorRGBA color
