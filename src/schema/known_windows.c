/* The kernel's events, and the records that merging adds. The index is the opcode. */
#include "schema/known.h"

#define GROUP_MASKS \
    "GroupMask1:x4 GroupMask2:x4 GroupMask3:x4 GroupMask4:x4 GroupMask5:x4 GroupMask6:x4 GroupMask7:x4 " \
    "GroupMask8:x4 KernelEventVersion"

static const struct known_event trace_events[] = {
    [0] = {"EventTrace",
           "BufferSize Version ProviderVersion NumberOfProcessors EndTime:t TimerResolution MaxFileSize "
           "LogFileMode:x4 BuffersWritten StartBuffers PointerSize EventsLost CPUSpeed LoggerNamePointer:p "
           "LogFileNamePointer:p UtcOffsetMinutes:i4 TimeZone:bytes[172] BootTime:t PerfFreq:u8 StartTime:t "
           "ReservedFlags BuffersLost SessionName:w LogFileName:w"},
    [5] = {"EventTrace/Extension", GROUP_MASKS},
    [8] = {"EventTrace/RundownComplete", ""},
    [32] = {"EventTrace/EndExtension", GROUP_MASKS},
};

#define PROCESS \
    "1-1 PageDirectoryBase:p 2+ UniqueProcessKey:p 0+ ProcessID:pid ParentID 1+ SessionID:i4 ExitStatus:i4 " \
    "3+ PageDirectoryBase:p 4+ Flags:u4|PackageFullName,Wow64,Protected 0+ UserSID:sid ImageFileName:s " \
    "2+ CommandLine:w 4+ PackageFullName:w ApplicationID:w 5+ ExitTime:t"
#define PROCESS_COUNTERS \
    "ProcessID:pid MemoryCount HandleCount Reserved PeakVirtualSize:z PeakWorkingSetSize:z " \
    "PeakPagefileUsage:z QuotaPeakPagedPoolUsage:z QuotaPeakNonPagedPoolUsage:z VirtualSize:z " \
    "WorkingSetSize:z PagefileUsage:z QuotaPagedPoolUsage:z QuotaNonPagedPoolUsage:z PrivatePageCount:z"

static const struct known_event process_events[] = {
    [1] = {"Process/Start", PROCESS},
    [2] = {"Process/Stop", PROCESS},
    [3] = {"Process/DCStart", PROCESS},
    [4] = {"Process/DCStop", PROCESS},
    [11] = {"Process/Terminate", "ProcessID:pid"},
    [32] = {"Process/PerfCtr", PROCESS_COUNTERS},
    [33] = {"Process/PerfCtrRundown", PROCESS_COUNTERS},
    [39] = {"Process/Defunct", PROCESS},
};

#define THREAD \
    "0-0 ThreadID:tid ProcessID:pid 1+ ProcessID:pid ThreadID:tid StackBase:p StackLimit:p UserStackBase:p " \
    "UserStackLimit:p StartAddr:p Win32StartAddr:p 2+ TebBase:p SubProcessTag 3+ BasePriority:u1 " \
    "PagePriority:u1 IoPriority:u1 ThreadFlags:u1 ThreadName:w"
#define WAIT_REASON \
    "OldThreadWaitReason:u1=Executive,FreePage,PageIn,PoolAllocation,DelayExecution,Suspended,UserRequest," \
    "WrExecutive,WrFreePage,WrPageIn,WrPoolAllocation,WrDelayExecution,WrSuspended,WrUserRequest," \
    "WrEventPair,WrQueue,WrLpcReceive,WrLpcReply,WrVirtualMemory,WrPageOut,WrRendezvous,WrKeyedEvent," \
    "WrTerminated,WrProcessInSwap,WrCpuRateControl,WrCalloutStack,WrKernel,WrResource,WrPushLock,WrMutex," \
    "WrQuantumEnd,WrDispatchInt,WrPreempted,WrYieldExecution,WrFastMutex,WrGuardedMutex,WrRundown," \
    "WrAlertByThreadId,WrDeferredPreempt"

static const struct known_event thread_events[] = {
    [1] = {"Thread/Start", THREAD},
    [2] = {"Thread/Stop", THREAD},
    [3] = {"Thread/DCStart", THREAD},
    [4] = {"Thread/DCStop", THREAD},
    [36] = {"Thread/CSwitch",
            "NewThreadID:tid OldThreadID NewThreadPriority:i1 OldThreadPriority:i1 0-1 NewThreadQuantum:i1 "
            "OldThreadQuantum:i1 2+ PreviousCState:u1 SpareByte:u1 0+ " WAIT_REASON
            " 0-2 OldThreadWaitMode:u1 3+ ThreadFlags:u1 OldThreadWaitMode:^&1 0+ "
            "OldThreadState:u1=Initialized,Ready,Running,Standby,Terminated,Wait,Transition,DeferredReady,"
            "GateWait,WaitingForProcessInSwap "
            "OldThreadWaitIdealProcessor:u1 2+ NewThreadWaitTime Reserved 5+ Reserved2"},
    [37] = {"Thread/CompCS", ""},
    [50] = {"Dispatcher/ReadyThread",
            "AwakenedThreadID:tid AdjustReason:u1 AdjustIncrement:i1 Flags:u1 Reserved:u1"},
    [72] = {"Thread/SetName", "ProcessID:pid ThreadID:tid ThreadName:w"},
};

#define IMAGE \
    "ImageBase:p 0-0 ImageSize 1+ ImageSize:z ProcessID:pid 2+ ImageChecksum TimeDateStamp " \
    "SignatureLevel:u1 " \
    "SignatureType:u1 Reserved0:u2 DefaultBase:p Reserved:bytes[16] 0+ FileName:w"

static const struct known_event image_events[] = {
    [2] = {"Image/Unload", IMAGE},
    [3] = {"Image/DCStart", IMAGE},
    [4] = {"Image/DCStop", IMAGE},
    [10] = {"Image/Load", IMAGE},
    [33] = {"Image/KernelBase", "ImageBase:p"},
};

#define INTERVAL "SampleSource NewInterval OldInterval 3+ SourceName:w"
#define DPC "InitialTime:u8 Routine:p"
#define ISR DPC " ReturnValue:u1 Vector:u2 Reserved:u1 Message"

static const struct known_event perf_events[] = {
    [46] = {"PerfInfo/Sample", "InstructionPointer:p ThreadID:tid Count:u2 Priority:u1&f8 ExecutingDPC:^b&1 "
                               "ExecutingISR:^b&2 Rank:u1"},
    [47] = {"PerfInfo/PMCSample", "InstructionPointer:p ThreadID:tid ProfileSource:u2 Reserved:u2"},
    [50] = {"PerfInfo/ISR", ISR},
    [51] = {"PerfInfo/SysClEnter", "SysCallAddress:p"},
    [52] = {"PerfInfo/SysClExit", "SysCallNtStatus:x4"},
    [66] = {"PerfInfo/ThreadedDPC", DPC},
    [67] = {"PerfInfo/ISR", ISR},
    [68] = {"PerfInfo/DPC", DPC},
    [69] = {"PerfInfo/TimerDPC", DPC},
    [72] = {"PerfInfo/SetInterval", INTERVAL},
    [73] = {"PerfInfo/CollectionStart", INTERVAL},
    [74] = {"PerfInfo/CollectionEnd", INTERVAL},
};

#define STACK_OWNER "EventTimeStamp:u8 ProcessID:pid ThreadID:tid "

static const struct known_event stack_events[] = {
    [32] = {"StackWalk/Stack", STACK_OWNER "Frames:p[*]"},
    [35] = {"StackWalk/KeyDelete", "StackKey:p Frames:p[*]"},
    [36] = {"StackWalk/KeyRundown", "StackKey:p Frames:p[*]"},
    [37] = {"StackWalk/StackKeyKernel", STACK_OWNER "StackKey:p"},
    [38] = {"StackWalk/StackKeyUser", STACK_OWNER "StackKey:p"},
};

#define TRANSFER \
    "DiskNumber IrpFlags:x4 TransferSize Reserved ByteOffset:u8 FileKey:p 2+ Irp:p 1+ " \
    "HighResResponseTime:u8 " \
    "3+ ThreadID:tid"
#define TRANSFER_START "Irp:p 3+ ThreadID:tid"

static const struct known_event disk_events[] = {
    [10] = {"DiskIO/Read", TRANSFER},
    [11] = {"DiskIO/Write", TRANSFER},
    [12] = {"DiskIO/ReadInit", TRANSFER_START},
    [13] = {"DiskIO/WriteInit", TRANSFER_START},
    [14] = {"DiskIO/FlushBuffers", "DiskNumber IrpFlags:x4 HighResResponseTime:u8 " TRANSFER_START},
    [15] = {"DiskIO/FlushInit", TRANSFER_START},
};

/* Version 3 moved the thread behind the pointers. */
#define FILE_REQUEST(pointers) "IrpPtr:p 0-2 ThreadID:ptid 0+ FileObject:p " pointers " 3+ ThreadID:tid 0+ "
#define FILE_NAME "FileKey:p FileName:w"
#define FILE_SIMPLE FILE_REQUEST("FileKey:p")
#define FILE_TRANSFER "Offset:u8 " FILE_SIMPLE "IoSize IoFlags:x4"
#define FILE_INFO FILE_REQUEST("FileKey:p ExtraInfo:p") "InfoClass"
#define FILE_FOLDER FILE_SIMPLE "Length InfoClass FileIndex FileName:w"
#define FILE_VIEW "ViewBase:p FileKey:p MiscInfo:x8 ViewSize:z"

static const struct known_event file_events[] = {
    [0] = {"FileIO/Name", FILE_NAME},
    [32] = {"FileIO/FileCreate", FILE_NAME},
    [35] = {"FileIO/FileDelete", FILE_NAME},
    [36] = {"FileIO/FileRundown", FILE_NAME},
    [37] = {"FileIO/MapFile", FILE_VIEW},
    [38] = {"FileIO/UnmapFile", FILE_VIEW},
    [39] = {"FileIO/MapFileDCStart", FILE_VIEW},
    [40] = {"FileIO/MapFileDCStop", FILE_VIEW},
    [64] = {"FileIO/Create", FILE_REQUEST("") "CreateOptions:x4&ffffff CreateDisposition:^&ff000000 "
                                              "FileAttributes:x4 ShareAccess FileName:w"},
    [65] = {"FileIO/Cleanup", FILE_SIMPLE},
    [66] = {"FileIO/Close", FILE_SIMPLE},
    [67] = {"FileIO/Read", FILE_TRANSFER},
    [68] = {"FileIO/Write", FILE_TRANSFER},
    [69] = {"FileIO/SetInfo", FILE_INFO},
    [70] = {"FileIO/Delete", FILE_INFO},
    [71] = {"FileIO/Rename", FILE_INFO},
    [72] = {"FileIO/DirEnum", FILE_FOLDER},
    [73] = {"FileIO/Flush", FILE_SIMPLE},
    [74] = {"FileIO/QueryInfo", FILE_INFO},
    [75] = {"FileIO/FSControl", FILE_INFO},
    [76] = {"FileIO/OperationEnd", "IrpPtr:p ExtraInfo:p NtStatus:x4"},
    [77] = {"FileIO/DirNotify", FILE_FOLDER},
};

#define PACKET(ip, extra) \
    "2+ ProcessID:pid size daddr:" ip " saddr:" ip " dport:port sport:port " extra " seqnum connid:p"
#define SEND_TIMES "startime endtime"
#define HANDSHAKE "mss:u2 sackopt:u2 tsopt:u2 wsopt:u2 rcvwin rcvwinscale:i2 sndwinscale:i2"

static const struct known_event tcp_events[] = {
    [10] = {"TcpIp/Send", PACKET("ip4", SEND_TIMES)},
    [11] = {"TcpIp/Recv", PACKET("ip4", "")},
    [12] = {"TcpIp/Connect", PACKET("ip4", HANDSHAKE)},
    [13] = {"TcpIp/Disconnect", PACKET("ip4", "")},
    [14] = {"TcpIp/Retransmit", PACKET("ip4", "")},
    [15] = {"TcpIp/Accept", PACKET("ip4", HANDSHAKE)},
    [16] = {"TcpIp/Reconnect", PACKET("ip4", "")},
    [17] = {"TcpIp/Fail", "Proto:u2 FailureCode:u2"},
    [18] = {"TcpIp/TCPCopy", PACKET("ip4", "")},
    [26] = {"TcpIp/SendIPV6", PACKET("ip6", SEND_TIMES)},
    [27] = {"TcpIp/RecvIPV6", PACKET("ip6", "")},
    [28] = {"TcpIp/ConnectIPV6", PACKET("ip6", HANDSHAKE)},
    [29] = {"TcpIp/DisconnectIPV6", PACKET("ip6", "")},
    [30] = {"TcpIp/RetransmitIPV6", PACKET("ip6", "")},
    [31] = {"TcpIp/AcceptIPV6", PACKET("ip6", HANDSHAKE)},
    [32] = {"TcpIp/ReconnectIPV6", PACKET("ip6", "")},
    [34] = {"TcpIp/TCPCopyIPV6", PACKET("ip6", "")},
};

static const struct known_event udp_events[] = {
    [10] = {"UdpIp/Send", PACKET("ip4", "")},         [11] = {"UdpIp/Recv", PACKET("ip4", "")},
    [17] = {"UdpIp/Fail", "Proto:u2 FailureCode:u2"}, [26] = {"UdpIp/SendIPV6", PACKET("ip6", "")},
    [27] = {"UdpIp/RecvIPV6", PACKET("ip6", "")},
};

#define FAULT "VirtualAddress:p ProgramCounter:p"
#define REGION "BaseAddr:p Length:z ProcessID:pid Flags:x4"

static const struct known_event memory_events[] = {
    [10] = {"Memory/TransitionFault", FAULT},
    [11] = {"Memory/DemandZeroFault", FAULT},
    [12] = {"Memory/CopyOnWrite", FAULT},
    [13] = {"Memory/GuardMemory", FAULT},
    [14] = {"Memory/HardMemory", FAULT},
    [15] = {"Memory/AccessViolation", FAULT},
    [32] = {"Memory/HardFault",
            "InitialTime:u8 ReadOffset:u8 VirtualAddress:p FileKey:p ThreadID:tid ByteCount"},
    [98] = {"VirtualMem/Alloc", REGION},
    [99] = {"VirtualMem/Free", REGION},
};

#define KEY "2+ InitialTime:u8 Status:x4 Index KeyHandle:p KeyName:w"
#define KEY_VALUE "2+ InitialTime:u8 Status:x4 Index KeyHandle:p ValueName:w"

static const struct known_event registry_events[] = {
    [10] = {"Registry/Create", KEY},
    [11] = {"Registry/Open", KEY},
    [12] = {"Registry/Delete", KEY},
    [13] = {"Registry/Query", KEY},
    [14] = {"Registry/SetValue", KEY_VALUE},
    [15] = {"Registry/DeleteValue", KEY_VALUE},
    [16] = {"Registry/QueryValue", KEY_VALUE},
    [17] = {"Registry/EnumerateKey", KEY},
    [18] = {"Registry/EnumerateValueKey", KEY},
    [22] = {"Registry/KCBCreate", KEY},
    [23] = {"Registry/KCBDelete", KEY},
    [24] = {"Registry/KCBRundownBegin", KEY},
    [25] = {"Registry/KCBRundownEnd", KEY},
    [27] = {"Registry/Close", KEY},
};

static const struct known_event config_events[] = {
    [10] = {"SystemConfig/CPU", "2+ MHz NumberOfProcessors MemSize PageSize AllocationGranularity "
                                "ComputerName:w[256] DomainName:w[134] HyperThreadingFlag:p"},
    [11] = {"SystemConfig/PhyDisk",
            "2+ DiskNumber BytesPerSector SectorsPerTrack TracksPerCylinder Cylinders:u8 SCSIPort SCSIPath "
            "SCSITarget SCSILun Manufacturer:w[256] PartitionCount WriteCacheEnabled:u1 Pad:u1 "
            "BootDriveLetter:w[3] Spare:w[2]"},
    [12] = {"SystemConfig/LogDisk",
            "2+ StartOffset:u8 PartitionSize:u8 DiskNumber Size DriveType DriveLetterString:w[4] Pad1 "
            "PartitionNumber SectorsPerCluster BytesPerSector Pad2 NumberOfFreeClusters:u8 "
            "TotalNumberOfClusters:u8 FileSystem:w[16] VolumeExt"},
    [13] = {"SystemConfig/NIC",
            "2+ PhysicalAddr:bytes[8] PhysicalAddrLen Ipv4Index Ipv6Index NICDescription:w "
            "IpAddresses:w DnsServerAddresses:w"},
    [14] = {"SystemConfig/Video",
            "2+ MemorySize XResolution YResolution BitsPerPixel VRefresh ChipType:w[256] DACType:w[256] "
            "AdapterString:w[256] BiosString:w[256] DeviceID:w[256] StateFlags:x4"},
    [15] = {"SystemConfig/Services",
            "3+ ProcessID ServiceState SubProcessTag ServiceName:w DisplayName:w ProcessName:w"},
    [16] = {"SystemConfig/Power", "S1:u1 S2:u1 S3:u1 S4:u1 S5:u1 Pad:bytes[3]"},
    [17] = {"SystemConfig/Network", "TcbTablePartitions MaxHashTableSize:i4 MaxUserPort TcpTimedWaitDelay"},
    [21] =
        {"SystemConfig/IRQ",
         "IRQAffinity:x8 3+ IRQGroup:u2 Reserved:u2 0+ IRQNum:i4 DeviceDescriptionLen DeviceDescription:w"},
    [22] = {"SystemConfig/PnP",
            "0-3 IDLength DescriptionLength FriendlyNameLength 4+ ClassGuid:g UpperFiltersCount "
            "LowerFiltersCount 5+ DevStatus:x4 DevProblem 0+ DeviceID:w DeviceDescription:w FriendlyName:w "
            "3+ PdoName:w 4+ ServiceName:w"},
    [23] = {"SystemConfig/IDEChannel",
            "TargetID DeviceType DeviceTimingMode LocationInformationLen LocationInformation:w"},
    [25] = {"SystemConfig/Platform", "SystemManufacturer:w SystemProductName:w BiosDate:w BiosVersion:w"},
};

#define PDB_IDENTITY "ImageBase:p ProcessID GuidSig:g Age PDBFileName:s"

static const struct known_event image_id_events[] = {
    [0] = {"ImageID", "ImageBase:p ImageSize:z ProcessID TimeDateStamp OriginalFileName:w"},
    [32] = {"ImageID/None", "ImageBase:p ProcessID"},
    [36] = {"ImageID/DbgID_RSDS", PDB_IDENTITY},
    [37] = {"ImageID/DbgID_ILRSDS", PDB_IDENTITY},
    [38] = {"ImageID/DbgPPDB", "ImageBase:p ProcessID TimeDateStamp MajorVersion:u2 MinorVersion:u2"},
    [40] = {"ImageID/DbgDeterm", "ImageBase:p ProcessID"},
    [64] = {"ImageID/FileVersion",
            "ImageSize TimeDateStamp OrigFileName:w FileDescription:w FileVersion:w BinFileVersion:w "
            "VerLanguage:w ProductName:w CompanyName:w ProductVersion:w FileId:w ProgramId:w"},
};

static const struct known_event system_info_events[] = {
    [32] = {"SysConfig/BuildInfo", "InstallDate:t BuildLab:w ProductName:w"},
    [33] = {"SysConfig/SystemPaths", "SystemDirectory:w SystemWindowsDirectory:w"},
    [34] = {"SysConfig/UnknownVolume", "Value:w"},
    [35] = {"SysConfig/VolumeMapping", "NtPath:w DosPath:w"},
};

static const struct known_event metadata_events[] = {
    [32] = {"MetaData/EventInfo", ""},
    [33] = {"MetaData/EventMapInfo", ""},
};

static const struct known_event lost_events[] = {[32] = {"LostEvent", ""}};

struct known_events known_windows_events(const struct event_type *type)
{
    static const struct known_events by_provider[PROVIDER_COUNT] = {
        [PROVIDER_IMAGE_ID] = KNOWN_EVENTS(image_id_events, "ImageID"),
        [PROVIDER_SYSTEM_INFO] = KNOWN_EVENTS(system_info_events, "SysConfig"),
        [PROVIDER_LOST_EVENTS] = KNOWN_EVENTS(lost_events, "LostEvent"),
        [PROVIDER_KERNEL_TRACE] = KNOWN_EVENTS(trace_events, "EventTrace"),
        [PROVIDER_KERNEL_DISK] = KNOWN_EVENTS(disk_events, "DiskIO"),
        [PROVIDER_KERNEL_MEMORY] = KNOWN_EVENTS(memory_events, "Memory"),
        [PROVIDER_KERNEL_PROCESS] = KNOWN_EVENTS(process_events, "Process"),
        [PROVIDER_KERNEL_FILE] = KNOWN_EVENTS(file_events, "FileIO"),
        [PROVIDER_KERNEL_THREAD] = KNOWN_EVENTS(thread_events, "Thread"),
        [PROVIDER_KERNEL_TCP] = KNOWN_EVENTS(tcp_events, "TcpIp"),
        [PROVIDER_KERNEL_UDP] = KNOWN_EVENTS(udp_events, "UdpIp"),
        [PROVIDER_KERNEL_REGISTRY] = KNOWN_EVENTS(registry_events, "Registry"),
        [PROVIDER_KERNEL_CONFIG] = KNOWN_EVENTS(config_events, "SystemConfig"),
        [PROVIDER_KERNEL_PERF] = KNOWN_EVENTS(perf_events, "PerfInfo"),
        [PROVIDER_KERNEL_IMAGE] = KNOWN_EVENTS(image_events, "Image"),
        [PROVIDER_KERNEL_STACK] = KNOWN_EVENTS(stack_events, "StackWalk"),
    };
    static const struct known_events metadata = KNOWN_EVENTS(metadata_events, "MetaData");
    static const struct guid metadata_guid = MERGED_METADATA_GUID;
    return guid_equal(&type->guid, &metadata_guid) ? metadata : by_provider[type->provider];
}
