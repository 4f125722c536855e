// Colour changes of RGB pixels, bit for bit as torchvision's v2 makes them on uint8 tensors.
#pragma once

#include "feedline/scene.h"

namespace feedline {

/// `to` has one channel.
void gray_as_torchvision(Pixels from, Pixels to);
void saturate_as_torchvision(Pixels pixels, double factor);
void turn_hue_as_torchvision(Pixels pixels, double turns);

}  // namespace feedline
