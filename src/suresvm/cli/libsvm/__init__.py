"""svm-train, svm-predict and svm-scale, with LIBSVM's flags, messages and files."""
