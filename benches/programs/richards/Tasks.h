#import "Scheduler.h"

// Resumes a pseudorandomly chosen device until `remainingCount` reaches zero.
@interface IdleTask : Task
@property(nonatomic) long remainingCount;
@end

// Fills work packets and sends them to the two handlers alternately.
@interface WorkerTask : Task
@end

// Sends each byte of a work packet to a device.
@interface HandlerTask : Task
@end

// Keeps a packet until the idle task resumes the device, then returns it.
@interface DeviceTask : Task
@end
