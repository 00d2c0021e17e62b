// Stands for this header of Apple's SDK. glc keeps ANGLE's messages out of the system's log.
#pragma once

enum os_log_type_t { OS_LOG_TYPE_DEFAULT, OS_LOG_TYPE_INFO, OS_LOG_TYPE_ERROR };

#define os_log_with_type(log, type, ...) ((void)(type))
