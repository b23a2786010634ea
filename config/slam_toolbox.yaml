# Maps from the node's scan. The robot must publish odom -> base_link -> the camera's frame.
#   ros2 launch slam_toolbox online_async_launch.py use_sim_time:=false slam_params_file:=THIS_FILE
slam_toolbox:
  ros__parameters:
    scan_topic: /mirror_perception/scan
    odom_frame: odom
    map_frame: map
    base_frame: base_link
    resolution: 0.05
    max_laser_range: 4.9            # just below scan_max_range
    scan_queue_size: 1              # as the asynchronous node needs
    # A camera sees a sixth of what a lidar does, so successive scans must lie closer together.
    minimum_time_interval: 0.2
    minimum_travel_distance: 0.15
    minimum_travel_heading: 0.15
    check_min_dist_and_heading_precisely: true    # or a turn on the spot adds nothing
