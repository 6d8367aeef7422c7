//! `doctor` beside the real kubectl and API server.
