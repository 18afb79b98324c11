from experiments.models.buckets import Bucket, Experiment, Phase
from experiments.models.erasures import Erasure
from experiments.models.events import CandidateSet, Heartbeat, Pick, SpoolCursor, Tally, UnknownId
from experiments.models.headlines import FirstSight, HeadlineTest, Variant, VariantRound
from experiments.models.history import Reading
from experiments.models.insights import Insight, SegmentDay
from experiments.models.learning import Checkpoint, GreedyTopic, Lesson
from experiments.models.results import ReaderTotals, ResultSums
from experiments.models.rollups import AudienceHour, StoryHour, StoryMinute, StorySegmentDay
from experiments.models.segments import (
    ClickClustering,
    ReaderAttributes,
    Segment,
    Segmentation,
    SegmentShard,
    SegmentVersion,
)
from experiments.models.studies import Study
from experiments.models.summaries import BucketHour, CutDay, SlotMinute, StoryDay
