#import "Packet.h"

@class Scheduler;

// A schedulable task. The higher its identifier, the higher its priority.
@interface Task : Root
@property(nonatomic, readonly) TaskID identifier;
@property(nonatomic, strong) Task *next;
@property(nonatomic, readonly) PacketQueue *inbox;
@property(nonatomic, getter=isWaiting) BOOL waiting;
@property(nonatomic, getter=isHeld) BOOL held;
+ (instancetype)taskWithIdentifier:(TaskID)identifier;
- (instancetype)initWithIdentifier:(TaskID)identifier;
// Abstract. Runs one step with `packet`, which may be nil, and returns the next task to consider.
- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler;
@end

@interface Scheduler : Root
@property(nonatomic, readonly) long sendCount;
@property(nonatomic, readonly) long holdCount;
// Tasks must be added in order of increasing priority.
- (void)addTask:(Task *)task;
- (void)runTasks;
- (Task *)sendPacket:(Packet *)packet;
- (Task *)suspendCurrentTask;
- (Task *)holdCurrentTask;
- (Task *)resumeTask:(TaskID)identifier;
@end
