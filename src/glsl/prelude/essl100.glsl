// NaN alone fails both tests. They are added up because compilers rewrite `!` and `||` as if it did not exist.
bool glc_isnan(float glc_v) {
  return float(glc_v < INFINITY) + float(glc_v > -INFINITY) < 0.5;
}

bvec4 glc_isnan(vec4 glc_v) {
  return bvec4(glc_isnan(glc_v.x), glc_isnan(glc_v.y), glc_isnan(glc_v.z), glc_isnan(glc_v.w));
}

bool isinf(float glc_v) {
  return abs(glc_v) == INFINITY;
}

bvec4 isinf(vec4 glc_v) {
  return bvec4(isinf(glc_v.x), isinf(glc_v.y), isinf(glc_v.z), isinf(glc_v.w));
}

int round(float glc_v) {
  return int(floor(glc_v + 0.5));
}

ivec4 round(vec4 glc_v) {
  return ivec4(floor(glc_v + 0.5));
}

// Moves a power of two from the magnitude (x) to the exponent (y) or back. Unlike `log2`, that is exact.
vec2 glc_rescale(vec2 glc_v, float glc_power, float glc_bits) {
  if (glc_v.x >= glc_power) return vec2(glc_v.x / glc_power, glc_v.y + glc_bits);
  if (glc_v.x < 2.0 / glc_power) return vec2(glc_v.x * glc_power, glc_v.y - glc_bits);
  return glc_v;
}

// The bytes of a float32, lowest first. Subnormals and -0 become 0.
vec4 glc_encodeFloat(float glc_v) {
  float glc_sign = glc_v < 0.0 ? 128.0 : 0.0;
  if (glc_isnan(glc_v)) return vec4(0, 0, 192, 127) / 255.0;
  if (isinf(glc_v)) return vec4(0, 0, 128, 127.0 + glc_sign) / 255.0;
  if (abs(glc_v) < 1.17549435e-38) return vec4(0);
  vec2 glc_parts = vec2(abs(glc_v), 127);
  for (int glc_i = 0; glc_i < 7; glc_i++) glc_parts = glc_rescale(glc_parts, 65536.0, 16.0);
  glc_parts = glc_rescale(glc_rescale(glc_parts, 256.0, 8.0), 16.0, 4.0);
  glc_parts = glc_rescale(glc_rescale(glc_parts, 4.0, 2.0), 2.0, 1.0);
  vec3 glc_high = floor(glc_parts.x * vec3(8388608, 32768, 128));
  float glc_top = floor(glc_parts.y / 2.0);
  float glc_third = glc_high.z + 128.0 * (glc_parts.y - 2.0 * glc_top - 1.0);
  return vec4(glc_high.xy - 256.0 * glc_high.yz, glc_third, glc_top + glc_sign) / 255.0;
}
