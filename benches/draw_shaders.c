/* Usage: draw_shaders WIDTH NAME...    Gives shaders to the driver as they are, with their precisions.
 *
 * Draws one row with each NAME.frag, whose sampler reads the row of RGBA floats in NAME.in, and writes the result's
 * floats to NAME.out. Prints the renderer. */
#include <stdio.h>
#include <stdlib.h>

#include "headless.h"

enum { MOST_SHADER_BYTES = 1 << 16 };

static FILE *open_file(const char *name, const char *ending, const char *mode) {
  char path[FILENAME_MAX];
  snprintf(path, sizeof path, "%s.%s", name, ending);
  FILE *file = fopen(path, mode);
  if (!file) exit(2);
  return file;
}

static size_t read_file(const char *name, const char *ending, void *into, size_t most) {
  FILE *file = open_file(name, ending, "rb");
  size_t bytes = fread(into, 1, most, file);
  fclose(file);
  return bytes;
}

int main(int count, char **arguments) {
  if (count < 2) return 2;
  static char text[MOST_SHADER_BYTES + 1];
  int width = atoi(arguments[1]);
  size_t bytes = sizeof(float) * 4 * width;
  float *row = malloc(bytes);
  open_context();
  create_target(GL_RGBA32F, width, 1);
  create_texture(GL_RGBA32F, width, 1);
  for (char **name = arguments + 2; *name; name++) {
    text[read_file(*name, "frag", text, MOST_SHADER_BYTES)] = 0;
    if (read_file(*name, "in", row, bytes) != bytes) return 2;
    glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, 1, GL_RGBA, GL_FLOAT, row);
    GLuint program = link_program(text);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    glReadPixels(0, 0, width, 1, GL_RGBA, GL_FLOAT, row);
    glDeleteProgram(program);
    if (glGetError()) {
      fprintf(stderr, "%s.frag failed\n", *name);
      return 1;
    }
    FILE *file = open_file(*name, "out", "wb");
    if (fwrite(row, 1, bytes, file) != bytes || fclose(file)) return 2;
  }
  puts((const char *)glGetString(GL_RENDERER));
}
