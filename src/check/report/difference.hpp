#pragma once

#include "report/report.hpp"

namespace imgcheck {

ImageDifference compare_images(const ImageReport& old_image, const ImageReport& new_image);

}  // namespace imgcheck
