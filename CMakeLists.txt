cmake_minimum_required(VERSION 3.16)
project(mirror_perception)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Material.msg
  msg/MaterialLegend.msg
  msg/Mirror.msg
  msg/MirrorArray.msg
  DEPENDENCIES geometry_msgs std_msgs
)

# CMake refuses to export an include path that lies in the source tree, as NumPy's does in .venv.
set(bindings ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${bindings})
  get_property(includes TARGET ${bindings} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  set_property(TARGET ${bindings}
    PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>"
  )
endif()

# rosidl already installs a Python package of this name, so ament_python_install_package would
# clash with it. The sources are copied over it.
install(DIRECTORY mirror_perception mirror_training
  DESTINATION ${PYTHON_INSTALL_DIR}
  PATTERN __pycache__ EXCLUDE
)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

# The node runs in the environment that `make setup` made, if there is one.
set(MIRROR_PERCEPTION_PYTHON "" CACHE FILEPATH "The Python that runs the node")
if(MIRROR_PERCEPTION_PYTHON)
  set(node_python "${MIRROR_PERCEPTION_PYTHON}")
elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/.venv/bin/mirror-perception")
  set(node_python "${CMAKE_CURRENT_SOURCE_DIR}/.venv/bin/python")
else()
  set(node_python "${Python3_EXECUTABLE}")
endif()

function(install_command executable command)
  configure_file(scripts/executable.in executables/${executable} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/${executable}
    DESTINATION lib/${PROJECT_NAME}
  )
endfunction()
install_command(perception_node node)
install_command(play play)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
