#import "../support/Root.h"

typedef enum { TaskIdle, TaskWorker, TaskHandlerA, TaskHandlerB, TaskDeviceA, TaskDeviceB, TaskCount } TaskID;
typedef enum { PacketKindDevice, PacketKindWork } PacketKind;
enum { PacketLength = 4 };

@interface Packet : Root
@property(nonatomic, strong) Packet *next;
// The destination of a packet that is being sent, and the sender of one that was received.
@property(nonatomic) TaskID address;
@property(nonatomic, readonly) PacketKind kind;
@property(nonatomic) int value;
+ (instancetype)packetWithKind:(PacketKind)kind address:(TaskID)address;
- (int)byteAtIndex:(int)index;
- (void)setByte:(int)byte atIndex:(int)index;
@end

@interface PacketQueue : Root
@property(nonatomic, readonly) Packet *head;
@property(nonatomic, readonly, getter=isEmpty) BOOL empty;
- (void)enqueuePacket:(Packet *)packet;
- (Packet *)dequeuePacket;
@end
