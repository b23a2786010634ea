# As a survey of release 0.6.0 wrote it. Never change this file.
format: 1
frame: map
surfaces:
  - kind: mirror
    outline: [[3.985, 0.595, 0.208], [3.985, -0.605, 0.208], [3.985, -0.605, 1.783], [3.985, 0.595, 1.783]]
    found: {id: 1, confidence: 1.0, holes: 0.0, wall: [-0.014, 0.4, 0.4, 0.3, 0.4], by: survey, check: c6428695f}
