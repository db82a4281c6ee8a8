#import "Packet.h"

@implementation Packet {
  int _bytes[PacketLength];
}

+ (instancetype)packetWithKind:(PacketKind)kind address:(TaskID)address {
  return [[self alloc] initWithKind:kind address:address];
}

- (instancetype)initWithKind:(PacketKind)kind address:(TaskID)address {
  if ((self = [super init])) {
    _kind = kind;
    _address = address;
  }
  return self;
}

- (int)byteAtIndex:(int)index { return _bytes[index]; }
- (void)setByte:(int)byte atIndex:(int)index { _bytes[index] = byte; }
@end

@interface PacketQueue ()
@property(nonatomic, strong) Packet *head;
@end

@implementation PacketQueue
- (BOOL)isEmpty { return self.head == nil; }

- (void)enqueuePacket:(Packet *)packet {
  packet.next = nil;
  if (self.empty) {
    self.head = packet;
    return;
  }
  Packet *last = self.head;
  while (last.next) last = last.next;
  last.next = packet;
}

- (Packet *)dequeuePacket {
  Packet *packet = self.head;
  self.head = packet.next;
  return packet;
}
@end
