// Renders frames of clusters of spheres on a checkered floor, with shadows and reflections.
#import "../support/program.h"
#import "Materials.h"

enum { ImageWidth = 96, ImageHeight = 72, ClusterCount = 4, SpheresPerCluster = 5 };

// Returns a value in [minimum, maximum).
static double generate_double(uint64_t *seed, double minimum, double maximum) {
  return minimum + (maximum - minimum) * generate_random(seed, 1000) / 1000;
}

static id<Material> create_material(uint64_t *seed) {
  Color color;
  color.x = generate_double(seed, 0.2, 1);
  color.y = generate_double(seed, 0.2, 1);
  color.z = generate_double(seed, 0.2, 1);
  id<Material> material = [[DiffuseMaterial alloc] initWithColor:color];
  if (generate_random(seed, 2)) return material;
  return [[ReflectiveMaterial alloc] initWithBase:material reflectance:generate_double(seed, 0.3, 0.8)];
}

static Scene *create_scene(BOOL usesBounds) {
  uint64_t seed = 1;
  Scene *scene = [Scene new];
  for (int clusterIndex = 0; clusterIndex < ClusterCount; clusterIndex++) {
    Vector center = {clusterIndex % 2 * 5 - 2.5, 1.3, clusterIndex / 2 * 5 - 2.5};
    Group *cluster = [Group new];
    if (usesBounds) cluster.bounds = [[Sphere alloc] initWithCenter:center radius:2.3];
    for (int index = 0; index < SpheresPerCluster; index++) {
      Vector position = center;
      position.x += generate_double(&seed, -1, 1);
      position.y += generate_double(&seed, -0.5, 0.5);
      position.z += generate_double(&seed, -1, 1);
      Sphere *sphere = [[Sphere alloc] initWithCenter:position radius:generate_double(&seed, 0.4, 0.8)];
      sphere.material = create_material(&seed);
      [cluster.children addObject:sphere];
    }
    [scene.rootGroup.children addObject:cluster];
  }

  CheckerMaterial *checker = [CheckerMaterial new];
  checker.evenMaterial = [[DiffuseMaterial alloc] initWithColor:(Color){0.9, 0.9, 0.9}];
  checker.oddMaterial = [[ReflectiveMaterial alloc] initWithBase:create_material(&seed) reflectance:0.4];
  Plane *ground = [[Plane alloc] initWithPoint:(Vector){0, 0, 0} normal:(Vector){0, 1, 0}];
  ground.material = checker;
  [scene.rootGroup.children addObject:ground];

  for (int index = 0; index < 2; index++) {
    Light *light = [Light new];
    light.position = index ? (Vector){-8, 6, 3} : (Vector){5, 10, 7};
    light.color = index ? (Color){0.2, 0.3, 0.4} : (Color){0.7, 0.6, 0.5};
    [scene.lights addObject:light];
  }
  return scene;
}

static uint32_t quantize_channel(double intensity) {
  CHECK(intensity >= 0 && intensity <= 1);
  return (uint32_t)(intensity * 255 + 0.5);
}

// Returns a checksum of the pixels.
static uint32_t render_frame(Scene *scene, long frameIndex) {
  Vector position = {frameIndex % 20 * 0.5 - 5, 4, 10};
  Camera *camera = [[Camera alloc] initWithPosition:position target:(Vector){0, 1, 0}];
  uint32_t checksum = 0;
  for (int row = 0; row < ImageHeight; row++) {
    @autoreleasepool {
      for (int column = 0; column < ImageWidth; column++) {
        Ray *ray = [camera rayThroughX:(column + 0.5) / ImageWidth - 0.5 y:(ImageHeight / 2 - row - 0.5) / ImageWidth];
        Color color = [scene traceRay:ray depth:0];
        uint32_t pixel = quantize_channel(color.x) << 16 | quantize_channel(color.y) << 8 | quantize_channel(color.z);
        checksum = checksum * 31 + pixel;
      }
    }
  }
  return checksum;
}

int main(int argc, char **argv) {
  long size = parse_size(argc, argv, 7);
  @autoreleasepool {
    Scene *scene = create_scene(YES);
    uint32_t checksum = 0, frameChecksum = 0;
    for (long frameIndex = 0; frameIndex < size; frameIndex++) {
      frameChecksum = render_frame(scene, frameIndex);
      checksum = checksum * 31 + frameChecksum;
    }
    // The bounding spheres must not change the image.
    CHECK(frameChecksum == render_frame(create_scene(NO), size - 1));
    CHECK(scene.rayCount > size * ImageWidth * ImageHeight);
    printf("rays: %ld\nimage checksum: %08x\n", scene.rayCount, checksum);
  }
}
