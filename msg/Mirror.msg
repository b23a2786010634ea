# One surface. Lengths are metres, in the frame of the MirrorArray's header.

# Stays the same for as long as the surface is in the map.
uint32 id

# True: the plane below holds, and the corrected depth shows the surface as solid.
# False, with a zero normal: no plane could be established. Readings behind the mirror's rim were
# removed, and the outline lies at the depth of the rim. Treat it as an obstacle.
# False, with a plane: the surface is passable. Only ~/map lists those.
bool depth_corrected

# The plane: normal . p + distance = 0. The unit normal faces the camera or, in ~/map, the side
# from which the surface was found.
geometry_msgs/Vector3 normal
float64 distance

# Around the glass. It may take in parts that are hidden or out of view now, but were seen before.
# Empty for a mirror that has neither a plane nor a rim.
geometry_msgs/Polygon outline

# From 0 to 1: the chance that the best plane found is within 10 cm of the glass. Below 0.4 that
# plane is withheld, and depth_corrected is false.
float32 confidence

# mirror, glass or opening.
string kind

# tentative, confirmed, open or declared.
string state

# From the map file; often empty.
string name
