#import "Scene.h"

#import "Materials.h"

enum { MaximumDepth = 4 };

@implementation Light
@end

@implementation Scene
- (instancetype)init {
  if ((self = [super init])) {
    _rootGroup = [Group new];
    _lights = [List list];
  }
  return self;
}

- (Intersection *)castRay:(Ray *)ray maximumDistance:(double)maximumDistance {
  _rayCount++;
  return [self.rootGroup intersectRay:ray maximumDistance:maximumDistance];
}

- (Color)traceRay:(Ray *)ray depth:(int)depth {
  if (depth > MaximumDepth) return (Color){0, 0, 0};
  Intersection *intersection = [self castRay:ray maximumDistance:INFINITY];
  if (!intersection) return scale_vector((Color){0.5, 0.7, 1}, 0.7 + 0.3 * ray.direction.y);
  return [intersection.material shadeIntersection:intersection inScene:self depth:depth];
}

- (Color)illuminationAtIntersection:(Intersection *)intersection {
  Color total = {0.1, 0.1, 0.1};
  Vector point = intersection.point;
  for (long index = 0; index < self.lights.count; index++) {
    Light *light = self.lights[index];
    Vector offset = subtract_vectors(light.position, point);
    Ray *shadowRay = [Ray rayWithOrigin:point direction:offset];
    double cosine = compute_dot_product(intersection.normal, shadowRay.direction);
    if (cosine > 0 && ![self castRay:shadowRay maximumDistance:sqrt(compute_dot_product(offset, offset))])
      total = add_vectors(total, scale_vector(light.color, cosine));
  }
  return total;
}
@end

@implementation Camera {
  Vector _position, _forward, _right, _up;
}

- (instancetype)initWithPosition:(Vector)position target:(Vector)target {
  if ((self = [super init])) {
    _position = position;
    _forward = normalize_vector(subtract_vectors(target, position));
    _right = normalize_vector(compute_cross_product(_forward, (Vector){0, 1, 0}));
    _up = compute_cross_product(_right, _forward);
  }
  return self;
}

- (Ray *)rayThroughX:(double)x y:(double)y {
  Vector offset = add_vectors(scale_vector(_right, x), scale_vector(_up, y));
  return [Ray rayWithOrigin:_position direction:add_vectors(_forward, offset)];
}
@end
