#include "support.h"

@protocol Named
- (id)name;
@end

@protocol Drawing <Named>
- (void)drawIn:(Root *)canvas;
+ (int)layers;
@property(readonly) int width;
@property(class, readonly) int depth;
@optional
- (double)opacity;
+ (void)prepare;
@property(readonly) float scale;
@end

Protocol *get_library_drawing_protocol(void);
