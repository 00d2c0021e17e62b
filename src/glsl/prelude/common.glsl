int imod(int glc_a, int glc_b) {
  return glc_a - glc_a / glc_b * glc_b;
}

// Rounds down, given the sign of the true quotient.
int idiv(int glc_a, int glc_b, float glc_sign) {
  return glc_a / glc_b - int(glc_sign < 0.0 && imod(glc_a, glc_b) != 0);
}

int glc_clamp(int glc_coord, int glc_last) {
  return glc_coord < 0 ? 0 : glc_coord > glc_last ? glc_last : glc_coord;
}

vec2 uvFromFlat(int glc_rows, int glc_columns, int glc_index) {
  vec2 glc_place = vec2(imod(glc_index, glc_columns), glc_index / glc_columns);
  return (glc_place + halfCR) / vec2(glc_columns, glc_rows);
}

vec2 packedUVfrom1D(int glc_rows, int glc_columns, int glc_index) {
  return uvFromFlat(glc_rows, glc_columns, glc_index / 2);
}

vec2 packedUVfrom2D(int glc_rowTexels, int glc_rows, int glc_columns, int glc_c0, int glc_c1) {
  return uvFromFlat(glc_rows, glc_columns, (glc_c0 / 2) * glc_rowTexels + glc_c1 / 2);
}

vec2 packedUVfrom3D(int glc_rows, int glc_columns, int glc_batchTexels, int glc_rowTexels,
                    int glc_c0, int glc_c1, int glc_c2) {
  int glc_inBatch = (glc_c1 / 2) * glc_rowTexels + glc_c2 / 2;
  return uvFromFlat(glc_rows, glc_columns, glc_c0 * glc_batchTexels + glc_inBatch);
}

float glc_dot(ivec5 glc_a, ivec5 glc_b) {
  return dot(vec4(glc_a.x, glc_a.y, glc_a.z, glc_a.w), vec4(glc_b.x, glc_b.y, glc_b.z, glc_b.w)) +
         float(glc_a.u) * float(glc_b.u);
}

float glc_dot(ivec6 glc_a, ivec6 glc_b) {
  return dot(vec4(glc_a.x, glc_a.y, glc_a.z, glc_a.w), vec4(glc_b.x, glc_b.y, glc_b.z, glc_b.w)) +
         dot(vec2(glc_a.u, glc_a.v), vec2(glc_b.u, glc_b.v));
}

// A Feistel network over two primes below 2^12, so that no product passes 2^24.
float random(float glc_seed) {
  ivec2 glc_place = glc_outputTexel();
  float glc_fraction = 4096.0 * fract(glc_seed);
  ivec4 glc_key = ivec4(glc_fraction, 4096.0 * fract(glc_fraction), mod(glc_seed, 4093.0), mod(glc_seed / 4093.0, 4091.0));
  int glc_a = imod(glc_place.x + glc_key.x, 4093);
  int glc_b = imod(glc_place.y + glc_key.y, 4091);
  for (int glc_i = 0; glc_i < 4; glc_i++) {
    glc_a = imod(glc_a + glc_b * glc_b + glc_key.z + glc_place.x / 4093 + 1237, 4093);
    glc_b = imod(glc_b + glc_a * glc_a + glc_key.w + glc_place.y / 4091 + 2819, 4091);
  }
  return float(glc_a * 4091 + glc_b) / 16744464.0;
}
