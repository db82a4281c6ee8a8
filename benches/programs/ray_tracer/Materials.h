#import "Scene.h"

@protocol Material
- (Color)shadeIntersection:(Intersection *)intersection inScene:(Scene *)scene depth:(int)depth;
@end

@interface DiffuseMaterial : Root <Material>
@property(nonatomic, readonly) Color color;
- (instancetype)initWithColor:(Color)color;
@end

// Blends the color of `base` with a mirror reflection.
@interface ReflectiveMaterial : Root <Material>
@property(nonatomic, readonly) id<Material> base;
@property(nonatomic, readonly) double reflectance;
- (instancetype)initWithBase:(id<Material>)base reflectance:(double)reflectance;
@end

// Alternates between two materials in unit squares of the x-z plane.
@interface CheckerMaterial : Root <Material>
@property(nonatomic) id<Material> evenMaterial;
@property(nonatomic) id<Material> oddMaterial;
@end
