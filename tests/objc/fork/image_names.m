// The image functions work in a child that was forked while another thread held the loader's lock.
#include "support.h"
#include <link.h>

static bool is_locked, has_forked;

static int block_until_forked(struct dl_phdr_info *image, size_t size, void *unused) {
  STORE(is_locked, true);
  WAIT_UNTIL(LOAD(has_forked));
  return 1;
}

static void hold_loader_lock(long unused) { dl_iterate_phdr(block_until_forked, NULL); }

static void query_images(void) {
  const char *path = class_getImageName([Root class]);
  CHECK(strstr(path, "image_names"));
  unsigned count;
  free(objc_copyClassNamesForImage(path, &count));
  CHECK_EQ(count, 1);
  free(objc_copyImageNames(&count));
  CHECK_EQ(count, 2);
}

int main(void) {
  pthread_t thread = spawn_thread(hold_loader_lock, 0);
  WAIT_UNTIL(LOAD(is_locked));
  CHECK_IN_CHILD(query_images());
  STORE(has_forked, true);
  join_thread(thread);
}
