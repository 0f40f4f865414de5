import numpy as np

from grader import Wrong, numbers


def first_is_positive(X):
    return (np.asarray(X)[0] > 0).astype(int)


def labels_given(threshold_classifier, cut, points):
    predict = threshold_classifier(cut)
    if not callable(predict):
        raise Wrong("It must return a function.")
    return numbers(predict(points), shape=points.shape)
