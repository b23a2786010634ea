# One mirror. Lengths are metres, in the frame of the MirrorArray's header.

# Stays the same for as long as the mirror is tracked.
uint32 id

# True: the plane below holds, and the corrected depth shows the mirror as a solid surface.
# False: no plane could be established. Readings behind the mirror's rim were removed, the plane's
# fields are zero, and the outline lies at the depth of the rim. Treat it as an obstacle.
bool depth_corrected

# The plane: normal . p + distance = 0. The unit normal faces the camera.
geometry_msgs/Vector3 normal
float64 distance

# Around the glass. It may take in parts that are hidden or out of view now, but were seen before.
geometry_msgs/Polygon outline

# From 0 to 1: the chance that the best plane found is within 10 cm of the glass. Below 0.4 that
# plane is withheld, and depth_corrected is false.
float32 confidence
