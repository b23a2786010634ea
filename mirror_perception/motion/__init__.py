"""Where the camera is: from TF, or from the images where there is no TF."""
