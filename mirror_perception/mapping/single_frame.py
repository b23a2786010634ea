"""A frame that stands alone is judged as the first view of an empty map."""

from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose, rigid
from mirror_perception.detection.picture import Picture
from mirror_perception.fitting.locate import Detections
from mirror_perception.mapping.proposals import Proposals
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.update import Matches, Update
from mirror_perception.mapping.view import CoarseImages, View


def judge_alone(frame: Frame, detections: Detections) -> Matches:
    if frame.depth is None or frame.camera is None or not detections.sightings:
        return Matches()
    pose = Pose(rigid((0, 0, 0)), epoch=0)
    coarse = CoarseImages.of(frame.color, frame.depth.metres, frame.camera)
    view = View(frame.depth.metres, frame.camera, coarse, pose, 0.0, Picture.CLEAR, frame.mount)
    store = SurfaceStore(pose.frame, keyframes=1)
    store.keyframes.add(view, pose)
    return Update(store, view, pose, [], Proposals.of(view, detections.sightings)).run()
