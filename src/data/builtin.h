#pragma once

#include "osgar/data/dataset.h"

// The built-in dataset formats. Each function reads the listed keys of the `data` section.

namespace osgar::data {

/// Configures Volleyball, from COMPOSER's keypoint release or, for RGB input, the original one.
/// Keys: path, labels, protocol, test_videos, coordinates_1080p.
DatasetReader configure_volleyball(ConfigSection& section);

/// Configures Volleyball from its annotation files, whose boxes become poses of four joints.
/// Keys: path, labels, protocol, test_videos.
DatasetReader configure_volleyball_boxes(ConfigSection& section);

/// Configures the Collective Activity Dataset, from COMPOSER's keypoint release or, for RGB input,
/// the original one. Keys: path, labels, test_videos.
DatasetReader configure_cad(ConfigSection& section);

/// Configures Social-CAD, whose boxes become poses of four joints. Keys: path, test_videos.
DatasetReader configure_social_cad(ConfigSection& section);

/// Configures the SBU Kinect Interaction dataset. Keys: path, test_videos.
DatasetReader configure_sbu(ConfigSection& section);

/// Configures a PYSKL or MMAction2 pickle. Keys: path, classes, layout, {train,test}_split,
/// test_videos, video_pattern, fps, and those of read_pose_options().
DatasetReader configure_pyskl(ConfigSection& section);

/// Configures synthetic volleyball: twelve players, viewed from the sideline, in the eight classes
/// of Volleyball. Keys: clips (the total), videos (one camera each; the last 30% are test videos),
/// seed, noise (scales the pose estimation errors; 0 gives exact joints). The clips depend only on
/// these keys, not on the thread count or the standard library.
DatasetReader configure_synthetic(ConfigSection& section);

/// Configures a CSV manifest of pose files or videos. Keys: path, layout, frame_size, fps,
/// video_pattern, and those of read_pose_options().
DatasetReader configure_manifest(ConfigSection& section);

}  // namespace osgar::data
