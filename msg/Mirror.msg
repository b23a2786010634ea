# One mirror. Lengths are metres, in the frame of the MirrorArray's header.

# Tells the mirrors of one message apart.
uint32 id

# True: the plane below holds, and the corrected depth shows the mirror as a solid surface.
# False: no plane could be established. Readings behind the mirror's rim were removed, the plane's
# fields are zero, and the outline lies at the depth of the rim. Treat it as an obstacle.
bool depth_corrected

# The plane: normal . p + distance = 0. The unit normal faces the camera.
geometry_msgs/Vector3 normal
float64 distance

# The visible part of the mirror.
geometry_msgs/Polygon outline

# From 0 to 1: the share of the outline along which depth supports the plane.
float32 confidence
