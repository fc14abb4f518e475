/* The events of the .NET runtime, of EventPipe, and of machine-wide nettrace recorders. The index is the id.
 * A later version of these events adds fields at the end, where a shorter payload simply lacks them. */
#include "schema/known.h"

#define CLR " ClrInstanceID:u2 "

#define GC_REASON \
    "Reason:u4=AllocSmall,Induced,LowMemory,Empty,AllocLarge,OutOfSpaceSOH,OutOfSpaceLOH,InducedNotForced," \
    "Internal,InducedLowMemory,InducedCompacting,LowMemoryHost,PMFullGC,LowMemoryHostBlocking"
#define SUSPEND_REASONS \
    "=SuspendOther,SuspendForGC,SuspendForAppDomainShutdown,SuspendForCodePitching,SuspendForShutdown," \
    "SuspendForDebugger,SuspendForGCPrep,SuspendForDebuggerSweep"
#define ALLOCATION_KIND "AllocationKind:u4=Small,Large,Pinned"
#define HEAP_STATS \
    "GenerationSize0:u8 TotalPromotedSize0:u8 GenerationSize1:u8 TotalPromotedSize1:u8 GenerationSize2:u8 " \
    "TotalPromotedSize2:u8 GenerationSize3:u8 TotalPromotedSize3:u8 FinalizationPromotedSize:u8 " \
    "FinalizationPromotedCount:u8 PinnedObjectCount SinkBlockCount GCHandleCount" CLR \
    "GenerationSize4:u8 TotalPromotedSize4:u8"
#define SAMPLED_ALLOCATION "Address:p TypeID:p ObjectCountForTypeSample TotalSizeForTypeSample:u8" CLR
#define BULK "Index Count:u4#" CLR "Values:{[] "

#define METHOD_NAMES "MethodNamespace:w MethodName:w MethodSignature:w"
#define METHOD_BODY \
    "MethodID:x8 ModuleID:x8 MethodStartAddress:x8 MethodSize MethodToken:x4 " \
    "MethodFlags:u4&fffffc7f|Dynamic,Generic,HasSharedGenericCode,Jitted,JitHelper," \
    "ProfilerRejectedPrecompiledCode,ReadyToRunRejectedPrecompiledCode " \
    "OptimizationTier:^&380=Unknown,MinOptJitted,Optimized,QuickJitted,OptimizedTier1,OptimizedTier1OSR," \
    "QuickJittedInstrumented,OptimizedTier1Instrumented "
#define METHOD METHOD_BODY CLR "ReJITID:u8"
#define VERBOSE_METHOD METHOD_BODY METHOD_NAMES CLR "ReJITID:u8"
#define IL_MAP \
    "MethodID:x8 ReJITID:u8 MethodExtent:u1 CountOfMapEntries:u2# ILOffsets:i4[] NativeOffsets:u4[]" CLR \
    "ILVersionID:u8"
#define NAMES_OF(who) who "Namespace:w " who "Name:w " who "NameSignature:w "
#define INLINING NAMES_OF("MethodBeingCompiled") NAMES_OF("Inliner") NAMES_OF("Inlinee")
#define TAIL_CALL NAMES_OF("MethodBeingCompiled") NAMES_OF("Caller") NAMES_OF("Callee") "TailPrefix:b4 "

#define MODULE_FILES \
    "ModuleFlags:u4|DomainNeutral,Native,Dynamic,Manifest,IbcOptimized,ReadyToRunModule," \
    "PartialReadyToRunModule Reserved1 ModuleILPath:w ModuleNativePath:w" CLR
#define MODULE \
    "ModuleID:x8 AssemblyID:x8 " MODULE_FILES "ManagedPdbSignature:g ManagedPdbAge ManagedPdbBuildPath:w " \
    "NativePdbSignature:g NativePdbAge NativePdbBuildPath:w NativeBuildId:w"
#define DOMAIN_MODULE "ModuleID:x8 AssemblyID:x8 AppDomainID:x8 " MODULE_FILES
#define ASSEMBLY \
    "AssemblyID:x8 AppDomainID:x8 1+ BindingID:x8 0+ " \
    "AssemblyFlags:u4|DomainNeutral,Dynamic,Native,Collectible,ReadyToRun FullyQualifiedAssemblyName:w" CLR
#define APP_DOMAIN \
    "AppDomainID:x8 AppDomainFlags:u4|Default,Executable,Shared AppDomainName:w AppDomainIndex" CLR
#define ASSEMBLY_REQUEST \
    CLR "AssemblyName:w AssemblyPath:w RequestingAssembly:w AssemblyLoadContext:w " \
        "RequestingAssemblyLoadContext:w "
#define ASSEMBLY_RESULT "ResultAssemblyName:w ResultAssemblyPath:w "

#define MANAGED_THREAD \
    "ManagedThreadID:x8 AppDomainID:x8 Flags:u4|GCSpecial,Finalizer,ThreadPoolWorker ManagedThreadIndex " \
    "OSThreadID" CLR
#define IO_THREADS "IOThreadCount RetiredIOThreads" CLR
#define WORKER_THREADS "ActiveWorkerThreadCount RetiredWorkerThreadCount" CLR
#define CONTENTION "ContentionFlags:u1=Managed,Native" CLR
#define HANDLER "EntryEIP:x8 MethodID:x8 MethodName:w" CLR
#define STACK_WALK CLR "Reserved1:u1 Reserved2:u1 FrameCount Frames:p[*]"
#define TIERING CLR "Flags:u4|QuickJit,QuickJitForLoops,TieredPGO,ReadyToRun"
#define RUNTIME \
    CLR "Sku:u2|DesktopClr,CoreClr,Mono BclMajorVersion:u2 BclMinorVersion:u2 BclBuildNumber:u2 " \
        "BclQfeNumber:u2 VMMajorVersion:u2 VMMinorVersion:u2 VMBuildNumber:u2 VMQfeNumber:u2 " \
        "StartupFlags:u4|CONCURRENT_GC,LOADER_OPTIMIZATION_SINGLE_DOMAIN,LOADER_OPTIMIZATION_MULTI_DOMAIN,," \
        "LOADER_SAFEMODE,,,,LOADER_SETPREFERENCE,,,,SERVER_GC,HOARD_GC_VM,SINGLE_VERSION_HOSTING_INTERFACE," \
        "," \
        "LEGACY_IMPERSONATION,DISABLE_COMMITTHREADSTACK,ALWAYSFLOW_IMPERSONATION,TRIM_GC_COMMIT,ETW," \
        "SERVER_BUILD,ARM StartupMode:u1|ManagedExe,HostedClr,IjwDll,ComActivated,Other CommandLine:w " \
        "ComObjectGuid:g RuntimeDllPath:w"

static const struct known_event runtime_events[] = {
    [1] = {"GC/Start", "Count 1+ Depth 0+ " GC_REASON " Type:u4=NonConcurrentGC,BackgroundGC,ForegroundGC" CLR
                       "ClientSequenceNumber:u8"},
    [2] = {"GC/Stop", "Count 0-0 Depth:u2 1+ Depth" CLR},
    [3] = {"GC/RestartEEStop", CLR},
    [4] = {"GC/HeapStats", HEAP_STATS},
    [5] = {"GC/CreateSegment",
           "Address:x8 Size:u8 Type:u4=SmallObjectHeap,LargeObjectHeap,ReadOnlyHeap,PinnedObjectHeap" CLR},
    [6] = {"GC/FreeSegment", "Address:x8" CLR},
    [7] = {"GC/RestartEEStart", CLR},
    [8] = {"GC/SuspendEEStop", CLR},
    [9] = {"GC/SuspendEEStart",
           "0-0 Reason:u2" SUSPEND_REASONS " 1+ Reason:u4" SUSPEND_REASONS " Count:i4" CLR},
    [10] = {"GC/AllocationTick",
            "AllocationAmount " ALLOCATION_KIND CLR
            "AllocationAmount64:u8 TypeID:p TypeName:w HeapIndex Address:p ObjectSize:u8"},
    [11] = {"GC/CreateConcurrentThread", CLR},
    [12] = {"GC/TerminateConcurrentThread", CLR},
    [13] = {"GC/FinalizersStop", "Count" CLR},
    [14] = {"GC/FinalizersStart", CLR},
    [15] = {"Type/BulkType", "Count:u4#" CLR "Values:{[] TypeID:x8 ModuleID:x8 TypeNameID:x4 Flags:x4 "
                             "CorElementType:u1 TypeName:w TypeParameterCount:u4# TypeParameters:x8[] }"},
    [16] = {"GC/BulkRootEdge", BULK "RootedNodeAddress:p GCRootKind:u1 GCRootFlag:x4 GCRootID:p }"},
    [17] = {"GC/BulkRootConditionalWeakTableElementEdge", BULK "GCKeyNodeID:p GCValueNodeID:p GCRootID:p }"},
    [18] = {"GC/BulkNode", BULK "Address:p Size:u8 TypeID:x8 EdgeCount:u8 }"},
    [19] = {"GC/BulkEdge", BULK "Value:p ReferencingFieldID }"},
    [20] = {"GC/SampledObjectAllocation", SAMPLED_ALLOCATION},
    [21] = {"GC/BulkSurvivingObjectRanges", BULK "RangeBase:p RangeLength:u8 }"},
    [22] = {"GC/BulkMovedObjectRanges", BULK "OldRangeBase:p NewRangeBase:p RangeLength:u8 }"},
    [23] = {"GC/GenerationRange", "Generation:u1 RangeStart:p RangeUsedLength:u8 RangeReservedLength:u8" CLR},
    [25] = {"GC/MarkStackRoots", "HeapNum" CLR},
    [26] = {"GC/MarkFinalizeQueueRoots", "HeapNum" CLR},
    [27] = {"GC/MarkHandles", "HeapNum" CLR},
    [28] = {"GC/MarkCards", "HeapNum" CLR},
    [29] = {"GC/FinalizeObject", "TypeID:p ObjectID:p" CLR},
    [30] = {"GC/SetGCHandle", "HandleID:p ObjectID:p Kind:u4=WeakShort,WeakLong,Strong,Pinned,Variable,"
                              "RefCounted,Dependent,AsyncPinned,SizedRef Generation AppDomainID:x8" CLR},
    [31] = {"GC/DestoryGCHandle", "HandleID:p" CLR}, /* as TraceEvent spells it */
    [32] = {"GC/SampledObjectAllocation", SAMPLED_ALLOCATION},
    [33] = {"GC/PinObjectAtGCTime", "HandleID:p ObjectID:p ObjectSize:u8 TypeName:w" CLR},
    [35] = {"GC/Triggered", GC_REASON CLR},
    [39] = {"GC/DynamicEvent", "Name:w DataSize:u4# Data:bytes[]" CLR},
    [44] = {"IOThreadCreation/Start", IO_THREADS},
    [45] = {"IOThreadCreation/Stop", IO_THREADS},
    [46] = {"IOThreadRetirement/Start", IO_THREADS},
    [47] = {"IOThreadRetirement/Stop", IO_THREADS},
    [50] = {"ThreadPoolWorkerThread/Start", WORKER_THREADS},
    [51] = {"ThreadPoolWorkerThread/Stop", WORKER_THREADS},
    [52] = {"ThreadPoolWorkerThreadRetirement/Start", WORKER_THREADS},
    [53] = {"ThreadPoolWorkerThreadRetirement/Stop", WORKER_THREADS},
    [54] = {"ThreadPoolWorkerThreadAdjustment/Sample", "Throughput:f8" CLR},
    [55] = {"ThreadPoolWorkerThreadAdjustment/Adjustment",
            "AverageThroughput:f8 NewWorkerThreadCount Reason:u4=Warmup,Initializing,RandomMove,ClimbingMove,"
            "ChangePoint,Stabilizing,Starvation,ThreadTimedOut,CooperativeBlocking" CLR},
    [56] = {"ThreadPoolWorkerThreadAdjustment/Stats",
            "Duration:f8 Throughput:f8 ThreadWave:f8 ThroughputWave:f8 ThroughputErrorEstimate:f8 "
            "AverageThroughputErrorEstimate:f8 ThroughputRatio:f8 Confidence:f8 NewControlSetting:f8 "
            "NewThreadWaveMagnitude:u2" CLR},
    [57] = {"ThreadPoolWorkerThread/Wait", WORKER_THREADS},
    [58] = {"YieldProcessorMeasurement", CLR "NsPerYield:f8 EstablishedNsPerYield:f8"},
    [59] =
        {"ThreadPoolMinMaxThreads",
         "MinWorkerThreads:u2 MaxWorkerThreads:u2 MinIOCompletionThreads:u2 MaxIOCompletionThreads:u2" CLR},
    [60] = {"ThreadPoolWorkingThreadCount/Start", "Count" CLR},
    [61] = {"ThreadPool/Enqueue", "WorkID:p" CLR},
    [62] = {"ThreadPool/Dequeue", "WorkID:p" CLR},
    [63] = {"ThreadPool/IOEnqueue", "NativeOverlapped:p Overlapped:p MultiDequeues:b4" CLR},
    [64] = {"ThreadPool/IODequeue", "NativeOverlapped:p Overlapped:p" CLR},
    [65] = {"ThreadPool/IOPack", "NativeOverlapped:p Overlapped:p" CLR},
    [70] = {"Thread/Creating", "ID:p" CLR},
    [71] = {"Thread/Running", "ID:p" CLR},
    [72] = {"Method/MethodDetails", "MethodID:x8 TypeID:x8 MethodToken:x4 TypeParameterCount:u4# "
                                    "LoaderModuleID:x8 TypeParameters:x8[]"},
    [73] = {"TypeLoad/Start", "TypeLoadStartID" CLR},
    [74] = {"TypeLoad/Stop", "TypeLoadStartID" CLR "LoadLevel:u2 TypeID:x8 TypeName:w"},
    [80] = {"Exception/Start",
            "ExceptionType:w ExceptionMessage:w ExceptionEIP:p ExceptionHRESULT:x4 "
            "ExceptionFlags:u2|HasInnerException,Nested,ReThrown,CorruptedState,CLSCompliant" CLR},
    [81] = {"Contention/Start", CONTENTION "LockID:p AssociatedObjectID:p LockOwnerThreadID:u8"},
    [82] = {"ClrStack/Walk", STACK_WALK},
    [83] = {"AppDomainResourceManagement/MemAllocated", "AppDomainID:x8 Allocated:u8" CLR},
    [84] = {"AppDomainResourceManagement/MemSurvived", "AppDomainID:x8 Survived:u8 ProcessSurvived:u8" CLR},
    [85] = {"AppDomainResourceManagement/ThreadCreated", MANAGED_THREAD},
    [86] = {"AppDomainResourceManagement/ThreadTerminated", "ManagedThreadID:x8 AppDomainID:x8" CLR},
    [87] = {"AppDomainResourceManagement/DomainEnter", "ManagedThreadID:x8 AppDomainID:x8" CLR},
    [88] = {"ILStub/StubGenerated", CLR
            "ModuleID:x8 StubMethodID:x8 StubFlags:u4|ReverseInterop,ComInterop,NGenedStub,Delegate,VarArg,"
            "UnmanagedCallee ManagedInteropMethodToken:x4 ManagedInteropMethodNamespace:w "
            "ManagedInteropMethodName:w ManagedInteropMethodSignature:w NativeMethodSignature:w "
            "StubMethodSignature:w StubMethodILCode:w"},
    [90] = {"Contention/LockCreated", "LockID:p AssociatedObjectID:p" CLR},
    [91] = {"Contention/Stop", CONTENTION "DurationNs:f8"},
    [135] = {"Method/DCStartCompleteV2", ""},
    [136] = {"Method/DCStopCompleteV2", ""},
    [137] = {"Method/DCStartV2", METHOD},
    [138] = {"Method/DCStopV2", METHOD},
    [139] = {"Method/DCStartVerboseV2", VERBOSE_METHOD},
    [140] = {"Method/DCStopVerboseV2", VERBOSE_METHOD},
    [141] = {"Method/Load", METHOD},
    [142] = {"Method/Unload", METHOD},
    [143] = {"Method/LoadVerbose", VERBOSE_METHOD},
    [144] = {"Method/UnloadVerbose", VERBOSE_METHOD},
    [145] = {"Method/JittingStarted",
             "MethodID:x8 ModuleID:x8 MethodToken:x4 MethodILSize " METHOD_NAMES CLR},
    [146] = {"Method/MemoryAllocatedForJitCode",
             "MethodID:x8 ModuleID:x8 JitHotCodeRequestSize:u8 JitRODataRequestSize:u8 "
             "AllocatedSizeForJitCode:u8 JitAllocFlag" CLR},
    [149] = {"Loader/ModuleDCStartV2", MODULE},
    [150] = {"Loader/ModuleDCStopV2", MODULE},
    [151] = {"Loader/DomainModuleLoad", DOMAIN_MODULE},
    [152] = {"Loader/ModuleLoad", MODULE},
    [153] = {"Loader/ModuleUnload", MODULE},
    [154] = {"Loader/AssemblyLoad", ASSEMBLY},
    [155] = {"Loader/AssemblyUnload", ASSEMBLY},
    [156] = {"Loader/AppDomainLoad", APP_DOMAIN},
    [157] = {"Loader/AppDomainUnload", APP_DOMAIN},
    [159] = {"Method/R2RGetEntryPoint", "MethodID:x8 " METHOD_NAMES " EntryPoint:x8" CLR},
    [160] = {"Method/R2RGetEntryPointStart", "MethodID:x8" CLR},
    [185] = {"Method/InliningSucceeded", INLINING CLR},
    [186] = {"Method/InliningFailedAnsi", INLINING "FailAlways:b4 FailReason:s" CLR},
    [187] = {"Runtime/Start", RUNTIME},
    [188] = {"Method/TailCallSucceeded",
             TAIL_CALL "TailCallType:u4=OptimizedTailCall,RecursiveLoop,HelperAssistedTailCall" CLR},
    [189] = {"Method/TailCallFailed", TAIL_CALL "FailReason:s" CLR},
    [190] = {"Method/ILToNativeMap", IL_MAP},
    [191] = {"Method/TailCallFailed", TAIL_CALL "FailReason:w" CLR},
    [192] = {"Method/InliningFailed", INLINING "FailAlways:b4 FailReason:w" CLR},
    [200] = {"GarbageCollection/IncreaseMemoryPressure", "BytesAllocated:u8" CLR},
    [201] = {"GarbageCollection/DecreaseMemoryPressure", "BytesFreed:u8" CLR},
    [202] = {"GC/MarkWithType", "HeapNum" CLR "Type Promoted:u8"},
    [203] = {"GC/Join",
             "Heap:i4 JoinTime:u4=Start,End JoinType:u4=LastJoin,Join,Restart,FirstJoin" CLR "ID:i4"},
    [204] = {"GC/PerHeapHistory",
             "3+" CLR "FreeListAllocated:z FreeListRejected:z EndOfSegAllocated:z CondemnedAllocated:z "
             "PinnedAllocated:z PinnedAllocatedAdvance:z RunningFreeListEfficiency CondemnReasons0 "
             "CondemnReasons1 CompactMechanisms:x4 ExpandMechanisms:x4 HeapIndex ExtraGen0Commit:z Count:u4# "
             "Values:{[] SizeBefore:z FreeListSpaceBefore:z FreeObjSpaceBefore:z SizeAfter:z "
             "FreeListSpaceAfter:z FreeObjSpaceAfter:z In:z PinnedSurv:z NonePinnedSurv:z Budget:z }"},
    [205] = {"GC/GlobalHeapHistory",
             "FinalYoungestDesired:u8 NumHeaps:i4 CondemnedGeneration Gen0ReductionCount " GC_REASON
             " GlobalMechanisms:u4|Concurrent,Compaction,Promotion,Demotion,CardBundles" CLR
             "PauseMode:u4=Batch,Interactive,LowLatency,SustainedLowLatency,NoGC MemoryPressure "
             "CondemnReasons0 CondemnReasons1 Count:u4# Times:u4[]"},
    /* These two hold C structs, whose padding the masks leave out. */
    [208] = {"GC/LOHCompact", CLR
             "Count:u2# Values:{[] TimePlan TimeCompact TimeRelocate:z&ffffffff TotalRefs:z ZeroRefs:z }"},
    [209] = {"GC/FitBucketInfo", CLR "BucketKind:u2=LargestFreeListItems,PlugsInCondemned TotalSize:u8 "
                                     "Count:u2# Values:{[] Index:u4&ffff Count Size:z }"},
    [250] = {"ExceptionCatch/Start", HANDLER},
    [251] = {"ExceptionCatch/Stop", ""},
    [252] = {"ExceptionFinally/Start", HANDLER},
    [253] = {"ExceptionFinally/Stop", ""},
    [254] = {"ExceptionFilter/Start", HANDLER},
    [255] = {"ExceptionFilter/Stop", ""},
    [256] = {"Exception/Stop", ""},
    [280] = {"TieredCompilation/Settings", TIERING},
    [281] = {"TieredCompilation/Pause", CLR},
    [282] = {"TieredCompilation/Resume", CLR "NewMethodCount"},
    [283] = {"TieredCompilation/BackgroundJitStart", CLR "PendingMethodCount"},
    [284] = {"TieredCompilation/BackgroundJitStop", CLR "PendingMethodCount JittedMethodCount"},
    [290] = {"AssemblyLoader/Start", ASSEMBLY_REQUEST},
    [291] = {"AssemblyLoader/Stop", ASSEMBLY_REQUEST "Success:b4 " ASSEMBLY_RESULT "Cached:b4"},
    [292] = {"AssemblyLoader/ResolutionAttempted", CLR
             "AssemblyName:w Stage:u2=FindInLoadContext,AssemblyLoadContextLoad,ApplicationAssemblies,"
             "DefaultAssemblyLoadContextFallback,ResolveSatelliteAssembly,AssemblyLoadContextResolvingEvent,"
             "AppDomainAssemblyResolveEvent AssemblyLoadContext:w Result:u2=Success,AssemblyNotFound,"
             "MismatchedAssemblyName,IncompatibleVersion,Failure,Exception " ASSEMBLY_RESULT
             "ErrorMessage:w"},
    [293] = {"AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked",
             CLR "AssemblyName:w HandlerName:w AssemblyLoadContext:w " ASSEMBLY_RESULT},
    [294] = {"AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked",
             CLR "AssemblyName:w HandlerName:w " ASSEMBLY_RESULT},
    [296] = {"AssemblyLoader/KnownPathProbed",
             CLR "FilePath:w Source:u2=ApplicationAssemblies,AppNativeImagePaths,AppPaths,"
                 "PlatformResourceRoots,SatelliteSubdirectory Result:x4"},
    [300] = {"ExecutionCheckpoint/ExecutionCheckpoint", CLR "Name:w Timestamp:i8"},
    [301] = {"WaitHandleWait/Start", "WaitSource:u1=Unknown,MonitorWait AssociatedObjectID:p" CLR},
    [302] = {"WaitHandleWait/Stop", CLR},
    [303] = {"AllocationSampled",
             ALLOCATION_KIND CLR "TypeID:p TypeName:w Address:p ObjectSize:u8 SampledByteOffset:u8"},
};

static const struct known_event rundown_events[] = {
    [0] = {"ClrStack/Walk", STACK_WALK},
    [10] = {"GC/SettingsRundown",
            "HardLimit:u8 LOHThreshold:u8 PhysicalMemoryConfig:u8 Gen0MinBudgetConfig:u8 "
            "Gen0MaxBudgetConfig:u8 HighMemPercentConfig BitSettings:u4|GCSettingsConcurrent,"
            "GCSettingsLargePages,GCSettingsFrozenSegs,GCSettingsHardLimitConfig,GCSettingsNoAffinitize" CLR},
    [141] = {"Method/DCStart", METHOD},
    [142] = {"Method/DCStop", METHOD},
    [143] = {"Method/DCStartVerbose", VERBOSE_METHOD},
    [144] = {"Method/DCStopVerbose", VERBOSE_METHOD},
    [145] = {"Method/DCStartComplete", CLR},
    [146] = {"Method/DCStopComplete", CLR},
    [147] = {"Method/DCStartInit", CLR},
    [148] = {"Method/DCStopInit", CLR},
    [149] = {"Method/ILToNativeMapDCStart", IL_MAP},
    [150] = {"Method/ILToNativeMapDCStop", IL_MAP},
    [151] = {"Loader/DomainModuleDCStart", DOMAIN_MODULE},
    [152] = {"Loader/DomainModuleDCStop", DOMAIN_MODULE},
    [153] = {"Loader/ModuleDCStart", MODULE},
    [154] = {"Loader/ModuleDCStop", MODULE},
    [155] = {"Loader/AssemblyDCStart", ASSEMBLY},
    [156] = {"Loader/AssemblyDCStop", ASSEMBLY},
    [157] = {"Loader/AppDomainDCStart", APP_DOMAIN},
    [158] = {"Loader/AppDomainDCStop", APP_DOMAIN},
    [159] = {"Loader/ThreadDCStop", MANAGED_THREAD},
    [187] = {"Runtime/Start", RUNTIME},
    [280] = {"TieredCompilationRundown/SettingsDCStart", TIERING},
    [300] = {"ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", CLR "Name:w Timestamp:i8"},
};

static const struct known_event private_events[] = {
    [151] = {"ClrStack/Walk", STACK_WALK},
    [189] = {"Method/JitRichDebugInfo",
             CLR "MethodID:x8 ReJITID:u8 ILVersionID:u8 ChunkIndex:x4 DataSize:u4"},
};

#define LINUX_STATE \
    "State:u1=Running,Ready,Blocked,Exited,Unobserved " \
    "Flags:u1|Cut,Borrowed,Managed,FoundSo,StackOnly,AfterLoss,Summed,Sparse"

static const struct known_event sampler_events[] = {
    [0] = {"Thread/Sample",
           "Type:u4=Error,External,Managed 50-50 Repeats:u2 100-101 " LINUX_STATE " 100-100 IntervalNs:u4"}};

static const struct known_event eventpipe_events[] = {
    [1] = {"ProcessInfo", "CommandLine:w OSInformation:w ArchInformation:w"},
};

static const struct known_event jitstack_events[] = {
    [JITSTACK_SWITCH] = {"Switch", LINUX_STATE " 1+ OSThreadID:tid"},
    [JITSTACK_LOSS] = {"Loss", "Samples:u8 Switches:u8"},
    [JITSTACK_SILENCE] = {"Silence", ""},
    [JITSTACK_GAPS] = {"Gaps", ""},
    [JITSTACK_COVERAGE] = {"Coverage", "FromTicks:i8 UntilTicks:i8"},
    [JITSTACK_RANGE] = {"Range", "FromTicks:i8 UntilTicks:i8"},
    [JITSTACK_IMAGE] = {"Image", "ImageBase:x8 ImageSize:u4 TimeDateStamp:u4 R2RMapSignature:g FileName:w"},
    [JITSTACK_TARGET] = {"Target",
                         "ProcessName:w JitEvents:u4 HostProcessID:u4 ParentProcessID:u4 "
                         "AncestorProcessID:u4 StartTicks:u8 StartFileTime:u8 OwnFiles:u4 BootID:u4"},
    [JITSTACK_ENDING] = {"Ending", "Cause:u4 Abandoned:u4 CutShort:u4 ExitStatus:i4 Signal:u4 KernelOnly:u4"},
    [JITSTACK_EXIT] = {"Exit",
                       "Reason:u4=Unknown,UnhandledException,FailFast,StackOverflow,FatalError,OutOfMemory,"
                       "OomKiller ExitStatus:i4 Signal:u4 ExceptionType:w Message:w Stack:w"},
    [JITSTACK_TRIGGER] =
        {"Trigger", "FromTicks:i8 UntilTicks:i8 Kind:u4=None,Signal,Command,Exception,GcPause,Stall,Cpu "
                    "DurationNs:u8 CpuPercent:u4 ExceptionType:w"},
    [JITSTACK_THREAD] = {"Thread", "OSThreadID:u8 ThreadName:w"},
    [JITSTACK_THREAD_TIMES] =
        {"ThreadTimes",
         "DurationNs:v DelayNs:v HasReady:b1 Threads:{[*] OSThreadID:v RunningNs:v ReadyNs:v }"},
};

#define UNIVERSAL_PROCESS "NamespaceId:v Name:c NamespaceName:c"

static const struct known_event universal_events[] = {
    [0] = {"ExistingProcess", UNIVERSAL_PROCESS},
    [1] = {"ProcessCreate", UNIVERSAL_PROCESS},
    [2] = {"ProcessExit", ""},
    [3] = {"ProcessMapping", "Id:v StartAddress:vx EndAddress:vx FileOffset:v FileName:c MetadataId:v"},
    [4] = {"ProcessSymbol", "Id:v MappingId:v StartAddress:vx EndAddress:vx Name:c"},
    [5] = {"ProcessMappingMetadata", "Id:v SymbolMetadata:c VersionMetadata:c"},
    [6] = {"ProcessMappingUnload", "Id:v StartAddress:vx EndAddress:vx"},
};

static const struct known_event linux_perf_events[] = {
    [LINUX_PERF_MAPPING] = {"Mapping", "Start:x8 Size:x8 FileOffset:x8 Inode:u8 BuildId:c FileName:c"},
    [LINUX_PERF_NAME] = {"ThreadName", "Name:c Exec:b1"},
    [LINUX_PERF_FORK] = {"Fork", "ParentProcessID:u4 ParentThreadID:u4"},
    [LINUX_PERF_EXIT] = {"Exit", ""},
    [LINUX_PERF_IDLE] = {"IdleSample", ""},
};

struct known_events known_dotnet_events(enum provider provider)
{
    static const struct known_events by_provider[PROVIDER_COUNT] = {
        [PROVIDER_CLR] = KNOWN_EVENTS(runtime_events, NULL),
        [PROVIDER_CLR_RUNDOWN] = KNOWN_EVENTS(rundown_events, NULL),
        [PROVIDER_CLR_PRIVATE] = KNOWN_EVENTS(private_events, NULL),
        [PROVIDER_SAMPLE_PROFILER] = KNOWN_EVENTS(sampler_events, NULL),
        [PROVIDER_EVENTPIPE] = KNOWN_EVENTS(eventpipe_events, NULL),
        [PROVIDER_JITSTACK] = KNOWN_EVENTS(jitstack_events, NULL),
        [PROVIDER_UNIVERSAL_SYSTEM] = KNOWN_EVENTS(universal_events, NULL),
        [PROVIDER_LINUX_PERF] = KNOWN_EVENTS(linux_perf_events, NULL),
    };
    return by_provider[provider];
}
