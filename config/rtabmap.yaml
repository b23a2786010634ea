# Maps from the camera's colour and the node's depth. The robot must publish odom -> base_link ->
# the camera's frame. Here for a RealSense:
#   ros2 run rtabmap_slam rtabmap --ros-args --params-file THIS_FILE \
#       -r rgb/image:=/camera/camera/color/image_raw \
#       -r rgb/camera_info:=/camera/camera/color/camera_info \
#       -r depth/image:=/mirror_perception/depth/image
/**/rtabmap:
  ros__parameters:
    frame_id: base_link
    odom_frame_id: odom
    subscribe_depth: true
    approx_sync: true       # corrected depth has the depth's stamp, which need not be the colour's
    topic_queue_size: 10
    sync_queue_size: 30     # colour waits for its depth: a second, at 30 Hz
    qos_image: 1            # reliable; 2 for a best-effort camera
    qos_camera_info: 1
