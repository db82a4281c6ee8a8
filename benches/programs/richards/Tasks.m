#import "Tasks.h"

@interface IdleTask ()
@property(nonatomic) int shiftRegister;
@end

@implementation IdleTask
- (instancetype)initWithIdentifier:(TaskID)identifier {
  if ((self = [super initWithIdentifier:identifier])) {
    _shiftRegister = 1;
    self.waiting = NO;
  }
  return self;
}

- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler {
  if (--self.remainingCount == 0) return [scheduler holdCurrentTask];
  BOOL odd = self.shiftRegister & 1;
  self.shiftRegister = (self.shiftRegister >> 1) ^ (odd ? 0xD008 : 0);
  return [scheduler resumeTask:odd ? TaskDeviceB : TaskDeviceA];
}
@end

@interface WorkerTask ()
@property(nonatomic) TaskID destination;
@property(nonatomic) int letterIndex;
@end

@implementation WorkerTask
- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler {
  if (!packet) return [scheduler suspendCurrentTask];
  self.destination = self.destination == TaskHandlerB ? TaskHandlerA : TaskHandlerB;
  packet.address = self.destination;
  packet.value = 0;
  for (int index = 0; index < PacketLength; index++) {
    [packet setByte:'A' + self.letterIndex atIndex:index];
    self.letterIndex = (self.letterIndex + 1) % 26;
  }
  return [scheduler sendPacket:packet];
}
@end

@interface HandlerTask ()
@property(nonatomic, readonly) PacketQueue *workQueue;
@property(nonatomic, readonly) PacketQueue *deviceQueue;
@end

@implementation HandlerTask
- (instancetype)initWithIdentifier:(TaskID)identifier {
  if ((self = [super initWithIdentifier:identifier])) {
    _workQueue = [PacketQueue new];
    _deviceQueue = [PacketQueue new];
  }
  return self;
}

- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler {
  if (packet) [packet.kind == PacketKindWork ? self.workQueue : self.deviceQueue enqueuePacket:packet];
  Packet *work = self.workQueue.head;
  if (!work) return [scheduler suspendCurrentTask];
  if (work.value == PacketLength) return [scheduler sendPacket:[self.workQueue dequeuePacket]];
  if (self.deviceQueue.empty) return [scheduler suspendCurrentTask];
  Packet *output = [self.deviceQueue dequeuePacket];
  output.value = [work byteAtIndex:work.value];
  work.value++;
  return [scheduler sendPacket:output];
}
@end

@interface DeviceTask ()
@property(nonatomic, strong) Packet *pendingPacket;
@end

@implementation DeviceTask
- (Task *)processPacket:(Packet *)packet scheduler:(Scheduler *)scheduler {
  if (packet) {
    self.pendingPacket = packet;
    return [scheduler holdCurrentTask];
  }
  Packet *completed = self.pendingPacket;
  if (!completed) return [scheduler suspendCurrentTask];
  self.pendingPacket = nil;
  return [scheduler sendPacket:completed];
}
@end
