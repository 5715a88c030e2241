// Video files, a frame at a time, through ffmpeg as a child process.
#pragma once

#include "visor/io/video_reader.hpp"
#include "visor/io/video_writer.hpp"
