# As release 0.5.0 reads and writes it. Never change this file.
format: 1
frame: map
surfaces:
  - name: gym wall
    kind: mirror
    from: [4.0, -0.9]
    to: [4.0, 0.7]
    heights: [0.1, 2.1]
  - kind: glass
    outline: [[1, 2, 0], [3, 2, 0], [3, 2, 2.4], [1, 2, 2.4]]
  - {kind: opening, from: [4, 5], to: [4, 6], heights: [0, 2]}
  - kind: mirror
    outline: [[4.662, 0.048, 0.239], [4.662, 0.044, 2.089], [4.787, 0.043, 2.139], [5.687, 0.04, 2.114], [5.687, 0.044, 0.239]]
    found: {id: 11, confidence: 0.942, holes: 0.919, wall: [-0.022, 0.4, 0.4, 0.275, 0.375], check: ca8c56d4a}
