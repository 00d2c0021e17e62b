float getChannel(vec4 glc_block, vec2 glc_coords) {
  vec2 glc_row = mod(glc_coords.x, 2.0) == 0.0 ? glc_block.xy : glc_block.zw;
  return mod(glc_coords.y, 2.0) == 0.0 ? glc_row.x : glc_row.y;
}

float getChannel(vec4 glc_block, int glc_coord) {
  return glc_coord / 2 * 2 == glc_coord ? glc_block.x : glc_block.y;
}
