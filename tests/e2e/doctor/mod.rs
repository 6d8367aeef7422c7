//! `doctor` beside the real kubectl and API server.

mod broken_files;
mod cures;
mod loading;
