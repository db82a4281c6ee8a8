#import "Shapes.h"

@interface Light : Root
@property(nonatomic) Vector position;
@property(nonatomic) Color color;
@end

@interface Scene : Root
@property(nonatomic, readonly) Group *rootGroup;
@property(nonatomic, readonly) List<Light *> *lights;
// The number of rays traced so far, shadow rays included.
@property(nonatomic, readonly) long rayCount;
// Returns the color along `ray`, which has been reflected `depth` times.
- (Color)traceRay:(Ray *)ray depth:(int)depth;
// Returns the sum of the ambient and the direct light at `intersection`.
- (Color)illuminationAtIntersection:(Intersection *)intersection;
@end

@interface Camera : Root
- (instancetype)initWithPosition:(Vector)position target:(Vector)target;
// `x` and `y` are offsets from the center of the image, in units of its width.
- (Ray *)rayThroughX:(double)x y:(double)y;
@end
