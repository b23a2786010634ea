# Maps from the corrected lidar, for a node that was launched with lidar_topic.
#   ros2 launch slam_toolbox online_async_launch.py use_sim_time:=false slam_params_file:=THIS_FILE
slam_toolbox:
  ros__parameters:
    scan_topic: /mirror_perception/lidar/scan
    odom_frame: odom
    map_frame: map
    base_frame: base_link
    resolution: 0.05
    max_laser_range: 12.0           # your lidar's
    scan_queue_size: 1              # as the asynchronous node needs
    minimum_time_interval: 0.2
    minimum_travel_distance: 0.3
    minimum_travel_heading: 0.3
    check_min_dist_and_heading_precisely: true    # or a turn on the spot adds nothing
