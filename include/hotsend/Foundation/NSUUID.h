/* Random identifiers. */
#pragma once
#import <Foundation/NSObject.h>

@interface NSUUID : NSObject <NSCopying, NSSecureCoding>
+ (instancetype)UUID;
@property(readonly, copy) NSString *UUIDString;
@end
