#pragma once

// Hue, saturation and value, each from 0 to 1.
vec3 rgb2hsv(vec3 rgb) {
  float value = max(rgb.r, max(rgb.g, rgb.b));
  float chroma = value - min(rgb.r, min(rgb.g, rgb.b));
  if (chroma == 0.0) return vec3(0.0, 0.0, value);

  vec3 sixths = (rgb.gbr - rgb.brg) / chroma + vec3(0.0, 2.0, 4.0);
  float hue = value == rgb.r ? sixths.r : value == rgb.g ? sixths.g : sixths.b;
  return vec3(fract(hue / 6.0), chroma / value, value);
}

vec3 hsv2rgb(vec3 hsv) {
  vec3 sixths = mod(6.0 * hsv.x + vec3(5.0, 3.0, 1.0), 6.0);
  return hsv.z * (1.0 - hsv.y * clamp(min(sixths, 4.0 - sixths), 0.0, 1.0));
}

// Of linear light with the primaries of sRGB.
float luminance(vec3 rgb) {
  return dot(rgb, vec3(0.2126, 0.7152, 0.0722));
}

bool isDark(vec3 rgb) {
  return luminance(rgb) < 0.18;
}
