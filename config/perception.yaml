# Copy this file, change it, and pass it as params_file:=FILE. docs/node.md lists every parameter.
/**:
  ros__parameters:
    mirror_model: auto
    material_model: auto
    backend: auto
