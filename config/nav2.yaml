# For a node that was launched with lidar_topic. Merge this into your Nav2 parameters, and have a
# lifecycle manager start nav2_map_server's costmap_filter_info_server.
# Without a lidar, leave obstacle_layer out. docs/navigation.md gives the reasons.
costmap_filter_info_server:
  ros__parameters:
    type: 0                             # keep-out
    filter_info_topic: /costmap_filter_info
    mask_topic: /mirror_perception/keepout
    base: 0.0
    multiplier: 1.0

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.22
      rolling_window: true
      width: 6
      height: 6
      resolution: 0.05
      update_frequency: 5.0
      publish_frequency: 2.0
      plugins: [obstacle_layer, mirror_layer, inflation_layer]
      filters: [keepout_filter, keepout_inflation]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: lidar
        lidar:
          topic: /mirror_perception/lidar/scan
          data_type: LaserScan
          clearing: true
          max_obstacle_height: 2.0
          expected_update_rate: 1.0
      mirror_layer:                     # a layer of its own: a lidar clears what it passes below
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1           # the higher cost wins
        observation_sources: camera
        camera:
          topic: /mirror_perception/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0      # above the camera; the default of 0 drops every point
          obstacle_max_range: 4.5       # below scan_max_range, or free beams would be marked
          raytrace_max_range: 5.0
          expected_update_rate: 1.0     # seconds of silence after which the costmap is stale
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55
      keepout_filter:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /costmap_filter_info
      keepout_inflation:                # filters come after inflation_layer
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.22
      resolution: 0.05
      track_unknown_space: true
      update_frequency: 1.0
      publish_frequency: 1.0
      plugins: [static_layer, obstacle_layer, mirror_layer, inflation_layer]
      filters: [keepout_filter, keepout_inflation]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_subscribe_transient_local: true
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: lidar
        lidar:
          topic: /mirror_perception/lidar/scan
          data_type: LaserScan
          clearing: true
          max_obstacle_height: 2.0
          expected_update_rate: 1.0
      mirror_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1
        observation_sources: camera
        camera:
          topic: /mirror_perception/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.0
          obstacle_max_range: 4.5
          raytrace_max_range: 5.0
          expected_update_rate: 1.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55
      keepout_filter:
        plugin: nav2_costmap_2d::KeepoutFilter
        filter_info_topic: /costmap_filter_info
      keepout_inflation:                # filters come after inflation_layer
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.55
