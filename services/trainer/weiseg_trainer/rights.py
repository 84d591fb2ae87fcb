"""The rights that the trainer's calls need, where `train` is not the only one that will do."""

from weiseg.serving.access import Right

_SHOW_POSTS = ("DiffModels", "DrawBlindQuestions", "AnswerBlindQuestions", "GetBlindEstimate")
_FOR_REPLICAS = ("WatchModel", "DownloadModel", "WatchDictionaries", "DownloadDictionary")

RIGHTS = {
    **dict.fromkeys(("GetLearningCurve", "ListModels"), Right.ANY),
    **dict.fromkeys(_SHOW_POSTS, Right.LABEL | Right.TRAIN),
    **dict.fromkeys(_FOR_REPLICAS, Right.FOLLOW),
}
