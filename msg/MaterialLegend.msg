# The value of a pixel whose material is not known.
uint8 UNKNOWN=255

# Every class that the running model can give.
Material[] materials
