/* The singleton that represents nil in collections. */
#pragma once
#import <Foundation/NSObject.h>

@interface NSNull : NSObject <NSCopying, NSSecureCoding>
+ (NSNull *)null;
@end
