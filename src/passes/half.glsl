// Ties go to the even neighbour. It works on bits, which no compiler rearranges.
float glc_toHalf(float glc_v) {
  uint glc_sign = floatBitsToUint(glc_v) & 0x80000000u;
  uint glc_size = floatBitsToUint(glc_v) ^ glc_sign;
  if (glc_size > 0x7f800000u) return glc_v;
  // From 65520 on, infinity is nearest.
  if (glc_size >= 0x477ff000u) return uintBitsToFloat(glc_sign | 0x7f800000u);
  // Below 2^-14, halves are the multiples of 2^-24.
  float glc_multiple = roundEven(abs(glc_v) * 16777216.0) / 16777216.0;
  if (glc_size < 0x38800000u) return uintBitsToFloat(glc_sign | floatBitsToUint(glc_multiple));
  return uintBitsToFloat(glc_sign | ((glc_size + 0xfffu + ((glc_size >> 13) & 1u)) & ~0x1fffu));
}

vec4 glc_toHalves(vec4 glc_v) {
  return vec4(glc_toHalf(glc_v.x), glc_toHalf(glc_v.y), glc_toHalf(glc_v.z), glc_toHalf(glc_v.w));
}
