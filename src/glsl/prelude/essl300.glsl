// Compilers may assume that floats are finite, but they leave tests of bits alone.
bool glc_isnan(float glc_v) {
  return (floatBitsToUint(glc_v) << 1) > 0xff000000u;
}

bvec2 glc_isnan(vec2 glc_v) {
  return bvec2(glc_isnan(glc_v.x), glc_isnan(glc_v.y));
}

bvec3 glc_isnan(vec3 glc_v) {
  return bvec3(glc_isnan(glc_v.x), glc_isnan(glc_v.y), glc_isnan(glc_v.z));
}

bvec4 glc_isnan(vec4 glc_v) {
  return bvec4(glc_isnan(glc_v.x), glc_isnan(glc_v.y), glc_isnan(glc_v.z), glc_isnan(glc_v.w));
}

bool glc_isinf(float glc_v) {
  return (floatBitsToUint(glc_v) << 1) == 0xff000000u;
}

bvec2 glc_isinf(vec2 glc_v) {
  return bvec2(glc_isinf(glc_v.x), glc_isinf(glc_v.y));
}

bvec3 glc_isinf(vec3 glc_v) {
  return bvec3(glc_isinf(glc_v.x), glc_isinf(glc_v.y), glc_isinf(glc_v.z));
}

bvec4 glc_isinf(vec4 glc_v) {
  return bvec4(glc_isinf(glc_v.x), glc_isinf(glc_v.y), glc_isinf(glc_v.z), glc_isinf(glc_v.w));
}

int glc_round(float glc_v) {
  return int(floor(glc_v + 0.5));
}

ivec4 glc_round(vec4 glc_v) {
  return ivec4(floor(glc_v + 0.5));
}

// The bytes of a float32, lowest first.
vec4 glc_encodeFloat(float glc_v) {
  return vec4((uvec4(floatBitsToUint(glc_v)) >> uvec4(0, 8, 16, 24)) & 255u) / 255.0;
}
