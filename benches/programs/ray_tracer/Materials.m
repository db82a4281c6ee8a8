#import "Materials.h"

@implementation DiffuseMaterial
- (instancetype)initWithColor:(Color)color {
  if ((self = [super init])) _color = color;
  return self;
}

- (Color)shadeIntersection:(Intersection *)intersection inScene:(Scene *)scene depth:(int)depth {
  return multiply_colors(self.color, [scene illuminationAtIntersection:intersection]);
}
@end

@implementation ReflectiveMaterial
- (instancetype)initWithBase:(id<Material>)base reflectance:(double)reflectance {
  if ((self = [super init])) {
    _base = base;
    _reflectance = reflectance;
  }
  return self;
}

- (Color)shadeIntersection:(Intersection *)intersection inScene:(Scene *)scene depth:(int)depth {
  Vector direction = reflect_vector(intersection.ray.direction, intersection.normal);
  Color reflection = [scene traceRay:[Ray rayWithOrigin:intersection.point direction:direction] depth:depth + 1];
  Color baseColor = [self.base shadeIntersection:intersection inScene:scene depth:depth];
  return add_vectors(scale_vector(reflection, self.reflectance), scale_vector(baseColor, 1 - self.reflectance));
}
@end

@implementation CheckerMaterial
- (Color)shadeIntersection:(Intersection *)intersection inScene:(Scene *)scene depth:(int)depth {
  Vector point = intersection.point;
  long square = (long)floor(point.x) + (long)floor(point.z);
  id<Material> material = square % 2 ? self.oddMaterial : self.evenMaterial;
  return [material shadeIntersection:intersection inScene:scene depth:depth];
}
@end
